"""Checks that every body in openapi.yaml has an example, and that the example fits its schema."""

from pathlib import Path

import jsonschema_rs
import yaml

document = yaml.safe_load((Path(__file__).parents[2] / "openapi.yaml").read_text())
components = document["components"]

for operation in (one for path in document["paths"].values() for one in path.values()):
    for body in [operation.get("requestBody", {}), *operation["responses"].values()]:
        for media in body.get("content", {}).values():
            name = media["schema"].get("$ref", "").rpartition("/")[2]
            examples = components["schemas"][name].get("examples") if name else [media["example"]]
            assert examples, f"{name}, of {operation['operationId']}, has no example"
            for example in examples:
                jsonschema_rs.validate(media["schema"] | {"components": components}, example)
