import { h, panel, table } from "../dom.js";
import { section } from "../sections.js";

function draw({ paths, components }) {
  function takes(route) {
    const bodyName = route.requestBody?.content["application/json"]?.schema.$ref?.split("/").at(-1);
    const inTheQuery = (route.parameters ?? []).filter((parameter) => parameter.in === "query");
    return [
      ...inTheQuery.map((parameter) => parameter.name),
      ...Object.keys(components.schemas[bodyName]?.properties ?? {}),
    ];
  }
  const rows = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => [
      method.toUpperCase(),
      path,
      route.description ?? route.summary,
      takes(route),
    ]),
  );
  return table("Routes", ["Method", "Route", "Does", "Takes"], rows);
}

export function routes() {
  const list = section({ load: async () => (await fetch("openapi.json")).json(), draw });
  const forPrograms = h("p", "For programs: ", h("a", { href: "openapi.json" }, "openapi.json"));
  return { node: panel("API", forPrograms, list.node), parts: [list] };
}
