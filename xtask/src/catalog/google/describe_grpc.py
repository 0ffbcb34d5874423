"""Prints the unary methods of Google client libraries, or the descriptors of their messages.

Usage: describe_grpc.py methods|descriptors LIBRARY...
"""

import importlib
import inspect
import json
import pkgutil
import re
import sys
import typing
from collections.abc import Iterator
from typing import Any

UNARY = re.compile(r'unary_unary\(\s*"(/[^"]+)"')


def transport(service: str, module: str, ending: str) -> Any:
    members = vars(importlib.import_module(f"{service}.transports.{module}"))
    return next(member for name, member in members.items() if name.endswith(ending))


def descriptor(message: Any) -> Any:
    return (message.pb() if hasattr(message, "pb") else message).DESCRIPTOR


def unary_methods(library: str) -> Iterator[tuple[str, Any, Any, list[dict[str, str]]]]:
    """Yields each method's path, its input and output, and its REST forms."""
    services = importlib.import_module(f"{library}.services")
    for found in pkgutil.iter_modules(services.__path__, f"{library}.services."):
        # A beta library has no REST transport, but its paths differ only in the version.
        rest = transport(found.name.replace("beta1", ""), "rest_base", "RestTransport")
        for member in vars(transport(found.name, "grpc", "GrpcTransport")).values():
            stub = getattr(member, "fget", None)
            if stub is None or not (path := UNARY.search(inspect.getsource(stub))):
                continue
            (request,), response = typing.get_args(typing.get_type_hints(stub)["return"])
            forms = getattr(rest, "_Base" + path[1].rpartition("/")[2], None)
            if hasattr(forms, "_get_http_options") and response is not type(None):
                http = typing.cast(Any, forms)._get_http_options()
                version = library.rpartition("_")[2]
                for form in http:
                    form["uri"] = re.sub(r"^/v\d+/", f"/{version}/", form["uri"])
                yield path[1], descriptor(request), descriptor(response), http


def main(part: str, *libraries: str) -> None:
    methods: dict[str, dict[str, Any]] = {}
    files: dict[str, Any] = {}

    def add(file: Any) -> None:
        for dependency in file.dependencies:
            add(dependency)
        files.setdefault(file.name, file)

    for library in libraries:
        for path, request, response, http in unary_methods(library):
            method = {"input": request.full_name, "output": response.full_name, "http": []}
            known = methods.setdefault(path, method)["http"]
            known.extend(form for form in http if form not in known)
            add(request.file)
            add(response.file)

    if part == "methods":
        json.dump(methods, sys.stdout, sort_keys=True)
        return
    # The libraries give their files random names, and list their imports in no fixed order.
    descriptors = importlib.import_module("google.protobuf.descriptor_pb2").FileDescriptorSet()
    names = {name: re.sub(r"_[0-9a-f]{8}\.proto$", ".proto", name) for name in files}
    for name in sorted(files, key=names.__getitem__):
        file = descriptors.file.add()
        files[name].CopyToProto(file)
        file.name = names[name]
        file.dependency[:] = sorted(names[dependency] for dependency in file.dependency)
    sys.stdout.buffer.write(descriptors.SerializeToString(deterministic=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
