"""Prints loops made from botocore's models, with no help from the catalog: a JSON line an update.

botocore writes each request and moto's serializers write each answer. The models do not say which
read shows an update, so each line holds a few guesses, of which one must work.

With `--check`, it reads made-up answers instead and parses each as botocore does.
"""

import base64
import datetime
import json
import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from botocore.awsrequest import HeadersDict
from botocore.loaders import Loader
from botocore.parsers import create_parser
from botocore.serialize import create_serializer
from moto.core.model import ServiceModel
from moto.core.serialize import get_serializer_class

UPDATE = re.compile(r"(Admin)?(Update|Modify|Put|Set|Change|Tag|Untag)[A-Z]|.*Tags")
READ = re.compile(r"(Admin)?(Get|Describe|List)[A-Z]")
NAMES_SOMETHING = re.compile(r"(?i)(name|id|identifier|arn|url)s?$")
PASSING = re.compile(r"(?i)token$|dryrun|checksum|md5|revisionid|ifmatch|expectedbucketowner")
SETTLED = ["active", "available", "enabled", "successful", "ready", "running", "deployed"]
TEXT = "1.2.3"
"""Every string has this value, so that keys agree, and no version is an alias."""
MOST_READS, MOST_MEMBERS, DEEPEST = 3, 3, 6

Values = dict[str, Any]


def sample(shape: Any, other: bool = False, depth: int = 0) -> Any:
    """One of two small values."""
    match shape.type_name:
        case "structure" if shape.is_document_type:
            return {"k": int(other)}
        case "structure":
            names = (shape.required_members or list(shape.members)[:1]) if depth < DEEPEST else []
            values = [name for name in shape.members if name.lower() == "value"]
            names = names if shape.is_tagged_union else list(dict.fromkeys([*names, *values]))
            return {n: sample(shape.members[n], other and n == names[-1], depth + 1) for n in names}
        case "list":
            return [sample(shape.member, other, depth + 1)]
        case "map":
            return {sample(shape.key): sample(shape.value, other, depth + 1)}
        case "string" if shape.enum:
            return shape.enum[-1 if other else 0]
        case "string" | "blob":
            return "1.2.4" if other else TEXT
        case "boolean":
            return not other
        case "timestamp":
            return datetime.datetime(2027, 1, 1 + other, tzinfo=datetime.UTC)
        case _:
            return 2 if other else 1


def fit(value: Any, shape: Any) -> Any:
    """As much of a written value as a read of this shape can hold, or None."""
    match value, shape.type_name:
        case dict(), "structure" if not shape.is_document_type:
            return shown(value, shape, nested=False) or None
        case dict(), "map":
            return {key: fit(member, shape.value) for key, member in value.items()}
        case list(), "list":
            items = [fit(item, shape.member) for item in value]
            return None if None in items else items
        case dict(), "structure":
            return value
        case _:
            kinds = {str: "string blob", bool: "boolean", int: "integer long float double"}
            return value if shape.type_name in kinds.get(type(value), "timestamp") else None


def plain(name: str) -> str:
    return re.sub(r"^(enable|resource)|(enabled|list|set|s)$", "", name.lower())


def shown(written: Values, shape: Any, nested: bool, depth: int = 0) -> Values:
    """The answer of a cloud that has taken the write."""
    by_name = {plain(name): value for name, value in written.items()}
    state: Values = {}
    for name, member in shape.members.items():
        item = member.member if member.type_name == "list" else member
        if (value := fit(by_name.get(plain(name)), member)) is not None:
            state[name] = value
        elif not nested or (PASSING.search(name) and "next" in name.lower()):
            continue
        elif member.type_name == "string" and re.search(r"(?i)(status|state)$", name):
            choices = member.enum or ["available"]
            if settled := [choice for choice in choices if choice.lower() in SETTLED]:
                state[name] = settled[0]
        elif member.type_name == "string" and not member.enum:
            if NAMES_SOMETHING.search(name) or re.search(r"(?i)token$|^etag$", name):
                state[name] = TEXT
        elif item.type_name == "structure" and depth < 2 and "pending" not in name.lower():
            inner = shown(written, item, nested, depth + 1)
            if inner and (depth == 0 or any(plain(key) in by_name for key in inner)):
                state[name] = [inner] if member.type_name == "list" else inner
    return dict(list(state.items())[:1]) if shape.is_tagged_union else state


def words(name: str) -> set[str]:
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z][a-z0-9]*", re.sub("^Admin", "", name))
    return {re.sub("(ies|y|e?s|e)$", "", word.lower()) for word in found[1:]} | (
        {"tag"} if re.match("Tag|Untag", name) else set()
    )


def members(shape: Any) -> Values:
    return dict(shape.members) if shape else {}


def required(operation: Any) -> Values:
    shape = operation.input_shape
    return {name: sample(shape.members[name]) for name in (shape.required_members if shape else [])}


def request(operation: Any, parameters: Values) -> Values:
    service = operation.service_model
    serializer = create_serializer(service.resolved_protocol, include_validation=False)
    sent = serializer.serialize_to_request(parameters, operation)
    query, body, path = urlencode(sent["query_string"], doseq=True), sent["body"], sent["url_path"]
    host = f"{sent.get('host_prefix', '')}{service.endpoint_prefix}.us-east-1.amazonaws.com"
    return {
        "line": f"{sent['method']} https://{host}{path}"
        + (f"{'&' if '?' in path else '?'}{query}" if query else ""),
        "headers": {name: str(value) for name, value in sent["headers"].items()},
        "body": encode(urlencode(body) if isinstance(body, dict) else body),
    }


def answer(operation: Any, result: Values) -> Values:
    service = operation.service_model
    writer = get_serializer_class(service.service_name, service.resolved_protocol)(operation)
    written = writer.serialize(result)
    headers = {name: str(value) for name, value in written["headers"].items()}
    line = str(written["status_code"])
    return {"line": line, "headers": headers, "body": encode(written["body"])}


def encode(body: str | bytes | None) -> str:
    return base64.b64encode(body.encode() if isinstance(body, str) else body or b"").decode()


def guesses(update: Any, reads: list[Any]) -> Iterator[Values]:
    own, inputs = words(update.name), members(update.input_shape)

    def likeness(read: Any) -> tuple[float, bool]:
        theirs = words(read.name)
        return len(own & theirs) / len(own | theirs), not read.name.startswith("List")

    related = [read for read in reads if own & words(read.name) and read.output_shape]
    for read in sorted(related, key=likeness, reverse=True)[:MOST_READS]:
        asked = {plain(name): name for name in members(read.input_shape)}
        keys = {name for name in inputs if plain(name) in asked or PASSING.search(name)}
        keys |= {name for name in required(update) if NAMES_SOMETHING.search(name)}
        base = required(update) | {
            name: sample(inputs[name])
            for name in keys
            if NAMES_SOMETHING.search(name) and not PASSING.search(name)
            if not required(update).keys() & keys
        }
        asks = required(read) | {
            name: sample(read.input_shape.members[name])
            for short, name in asked.items()
            if short in map(plain, base) and not PASSING.search(name)
        }
        settings = [name for name in inputs if name not in keys]
        settings = settings or [name for name in inputs if plain(name) not in asked]
        for name in sorted(settings, key=lambda name: name not in base)[:MOST_MEMBERS]:
            write = base | {name: sample(inputs[name])}
            changed = write | {name: sample(inputs[name], other=True)}
            result = shown(write, update.output_shape, True) if update.output_shape else {}
            state = shown(write, read.output_shape, nested=True)
            if re.match("Untag|Remove|Delete", update.name):
                # The tag to remove is gone, and the changed request names one that is there.
                write, changed = changed, write
                tags = {n: m for n, m in read.output_shape.members.items() if plain(n) == "tag"}
                state |= {tags_name: sample(shape) for tags_name, shape in tags.items()}
            if write != changed:
                yield {
                    "member": name,
                    "read_name": read.name,
                    "read": [request(read, asks), answer(read, state)],
                    "write": [request(update, write), answer(update, result)],
                    "changed": request(update, changed),
                }


def load(loader: Loader, name: str) -> Any:
    return ServiceModel(loader.load_service_model(name, "service-2"), name)


def print_loops() -> None:
    for name in Loader().list_available_services("service-2"):
        service = load(Loader(), name)
        operations = [service.operation_model(name) for name in service.operation_names]
        reads = [operation for operation in operations if READ.match(operation.name)]
        for update in operations:
            if UPDATE.match(update.name) and update not in reads:
                line: Values = {"service": name, "operation": update.name, "guesses": []}
                try:
                    line["guesses"].extend(guesses(update, reads))
                except Exception as error:  # noqa: BLE001 (a serializer may raise anything)
                    line["unwritable"] = repr(error)
                print(json.dumps(line))


def outline(value: Any) -> Any:
    """The members of a parsed answer, without their values."""
    if isinstance(value, dict):
        return {name: outline(it) for name, it in value.items() if name != "ResponseMetadata"}
    return [outline(item) for item in value] if isinstance(value, list) else None


def check_answers() -> None:
    loader = Loader()
    for line in sys.stdin:
        both = json.loads(line)
        service = load(loader, both["service"])
        shape = service.operation_model(both["operation"]).output_shape
        seen = []
        for message in both["made_up"], both["real"]:
            response = {
                "status_code": int(message["line"]),
                "headers": HeadersDict(message["headers"]),
                "body": base64.b64decode(message["body"]),
            }
            parsed = create_parser(service.resolved_protocol).parse(response, shape)
            seen.append((message["line"], outline(parsed)))
        if seen[0] != seen[1]:
            sys.exit(f"{both['service']} {both['operation']}: {seen}")


if __name__ == "__main__":
    check_answers() if "--check" in sys.argv else print_loops()
