// k6's side of load_generator.py: an open loop, set up as its documentation advises for speed.
import http from "k6/http";

export const options = {
  discardResponseBodies: true,
  summaryTrendStats: ["p(95)", "p(99)", "max"],
  scenarios: {
    load: {
      executor: "constant-arrival-rate",
      rate: Number(__ENV.RATE),
      duration: __ENV.DURATION,
      preAllocatedVUs: Number(__ENV.USERS),
    },
  },
};

export default function () {
  http.get(__ENV.URL);
}

export function handleSummary(data) {
  const ms = data.metrics.http_req_duration.values;
  return { stdout: JSON.stringify({ latency_ms: { p95: ms["p(95)"], p99: ms["p(99)"], max: ms.max } }) };
}
