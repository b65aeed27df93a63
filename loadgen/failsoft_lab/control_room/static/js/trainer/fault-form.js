// Every field of a fault, for a whole provider and for each of its operations.

import { call } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { field } from "../parts.js";
import { toast } from "../toast.js";

/** `schemas` holds the JSON Schema of each field. */
export function editFault(provider, fault, operations, schemas) {
  const ownParts = operations.length > 1 || fault.operations ? operations : [];
  const inputs = (values, prefix) =>
    h(
      "div",
      { class: "fields" },
      Object.entries(schemas).map(([name, schema]) =>
        field(name, input(prefix + name, schema, values?.[name]), schema.description),
      ),
    );

  function read(values, prefix) {
    const given = Object.entries(schemas).filter(([name]) => values[prefix + name]);
    return Object.fromEntries(
      given.map(([name, schema]) => [name, PARSERS[typeOf(schema).type](values[prefix + name])]),
    );
  }

  ask({
    title: `What is wrong with ${provider}?`,
    wide: true,
    fields: [
      inputs(fault, ""),
      ownParts.map((operation) =>
        h(
          "details",
          { open: Boolean(fault.operations?.[operation]) },
          h("summary", {}, `Only for ${operation}`),
          inputs(fault.operations?.[operation], `${operation}.`),
        ),
      ),
    ],
    action: "Set the fault",
    async submit(values) {
      const parts = ownParts
        .map((operation) => [operation, read(values, `${operation}.`)])
        .filter(([, fields]) => Object.keys(fields).length);
      await call("PUT", `faults/${provider}`, {
        ...read(values, ""),
        ...(parts.length && { operations: Object.fromEntries(parts) }),
      });
      toast(`The fault of ${provider} is set.`);
    },
  });
}

const PARSERS = { boolean: Boolean, integer: Number, number: Number, string: String };

/** A field that may be null is one of two schemas. */
const typeOf = (schema) => schema.anyOf?.find(({ type }) => type !== "null") ?? schema;

function input(name, schema, value) {
  const { type, minimum, maximum } = typeOf(schema);
  if (type === "boolean") return h("input", { name, type: "checkbox", checked: Boolean(value) });
  const number = type !== "string" && {
    type: "number",
    min: minimum,
    max: maximum,
    step: type === "integer" ? 1 : "any",
  };
  const placeholder = maximum === 1 ? "0 to 1" : schema.default || null;
  return h("input", { name, value, placeholder, autocomplete: "off", ...number });
}
