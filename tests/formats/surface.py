"""Every public name of the product, as a flat set of lines. A later release may add lines, and must lose none."""

import inspect

import typer.main

import inline.cli
import inline.plugins
import inline.testing


def commands():
    for name, command in typer.main.get_command(inline.cli.app).commands.items():
        for place, parameter in enumerate(command.params):
            spellings = parameter.opts if parameter.param_type_name == "option" else [f"argument {place + 1}"]
            yield from (f"inline {name} {spelling}" for spelling in spellings)


def routes(openapi):
    for path, methods in openapi["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield from (f"{route} gives {status}" for status in operation["responses"] if status.startswith("2"))
            yield from (f"{route} takes {parameter['name']}" for parameter in operation.get("parameters", ()))
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            yield from (f"{route} takes {key}" for key in _keys(body, openapi["components"]["schemas"]))


def answers(keys_by_route):
    return (f"GET {route} gives {key}" for route, keys in keys_by_route.items() for key in keys)


def config_keys(config_class):
    schema = config_class.model_json_schema()
    return (f"station.toml {key}" for key in _keys(schema, schema["$defs"]))


def registers(outputs, inputs):
    yield from (f"register {2 * place} {name}" for place, name in enumerate(outputs))
    yield from (f"register {100 + 2 * place} {name}" for place, name in enumerate(inputs))


def codes(reasons, steps):
    yield from (f"reason {reason.number} {reason.name} {reason.verdict}" for reason in reasons)
    yield from (f"step {name}" for name in steps)


def python_names():
    for module in (inline.plugins, inline.testing):
        for name in module.__all__:
            thing = getattr(module, name)
            yield f"{module.__name__}.{name}"
            if inspect.isfunction(thing) or (module is inline.plugins and hasattr(thing, "__dataclass_fields__")):
                parameters = inspect.signature(thing).parameters
                yield from (f"{module.__name__}.{name} argument {n + 1} {key}" for n, key in enumerate(parameters))


def _keys(schema, definitions, prefix=""):
    if "$ref" in schema:
        yield from _keys(definitions[schema["$ref"].rpartition("/")[2]], definitions, prefix)
    for inner in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from _keys(inner, definitions, prefix)
    for key, inner in schema.get("properties", {}).items():
        yield prefix + key
        yield from _keys(inner, definitions, f"{prefix}{key}.")
