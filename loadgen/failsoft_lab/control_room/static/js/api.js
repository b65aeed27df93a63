// Calls to the lab. The token goes in a header, never a cookie, so no other site can borrow it.

import { name, seat, token } from "./session.js";

const TIMEOUT_MS = 15_000;

export class Refusal extends Error {
  /** `status` is 0 when the lab gave no answer. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function call(method, path, body) {
  let response;
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers: {
        Authorization: `Bearer ${encodeURI(token())}`,
        "Content-Type": "application/json",
        "Failsoft-Name": encodeURIComponent(name()),
        "Failsoft-Seat": seat(),
      },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  } catch {
    throw new Refusal(0, "The lab does not answer.");
  }
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  throw new Refusal(response.status, answer?.detail ?? `The lab answered ${response.status}.`);
}

export const get = (path) => call("GET", path);
