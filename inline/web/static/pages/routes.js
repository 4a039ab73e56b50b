import { fill, h, panel, table } from "../dom.js";

export function routes() {
  const node = h("div");
  fetch("openapi.json")
    .then((reply) => reply.json())
    .then(({ paths, components }) => {
      const bodyOf = (route) =>
        components.schemas[route.requestBody?.content["application/json"]?.schema.$ref?.split("/").at(-1)];
      const rows = Object.entries(paths).flatMap(([path, methods]) =>
        Object.entries(methods).map(([method, route]) => [
          method.toUpperCase(),
          path,
          route.description ?? route.summary,
          [
            ...(route.parameters ?? []).filter((each) => each.in === "query").map((each) => each.name),
            ...Object.keys(bodyOf(route)?.properties ?? {}),
          ],
        ]),
      );
      fill(
        node,
        panel(
          "API",
          h("p", "For programs: ", h("a", { href: "openapi.json" }, "openapi.json")),
          table("Routes", ["Method", "Route", "Does", "Takes"], rows),
        ),
      );
    });
  return { node };
}
