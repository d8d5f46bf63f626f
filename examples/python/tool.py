#!/usr/bin/env python3
"""A tool process on the standard library alone (Python 3.11 or later).

    flint-toolgen conform --listing > conformance.json
    flint-toolgen conform -- python3 tool.py conformance.json

It follows docs/tool-protocol.md. To serve other tools, change FUNCTIONS and pass
their listing, with its schemas.

Int is an int. Decimal is a Decimal, as are Instant and Duration, in seconds. List,
Tuple and Set are lists, a Dict is a list of pairs, and a Record is a dict. An enum
or Option is (name, payload), with the payload None if there is none.
"""

import base64
import datetime
import decimal
import json
import os
import re
import sys
import threading
from decimal import Decimal
from types import SimpleNamespace

MAX_DIGITS = 4000
MAX_RUNNING = 256
NONE = ("None", None)
EPOCH = datetime.datetime(1970, 1, 1)
CYCLE = 146097 * 86400  # The calendar repeats every 400 years.
INSTANT = r"(\d{4}|[+-]\d{4,})(-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))"
DURATION = r"(-?)P(?=.)(?:(-?\d+)D)?(?:T(?=.)(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+(?:\.\d+)?)S)?)?"
TYPES = {}


class NotRun(Exception):
    """The call certainly had no effect."""


class Failed(Exception):
    """The call happened, and failed with this value of the declared error type."""


def divide(call, a, b):
    if b == 0:
        raise Failed(("ByZero", a))
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def sleep(call, duration):
    if call.canceled.wait(float(duration)):
        raise InterruptedError("canceled")


def fail(error):
    raise error


FUNCTIONS = {
    "echo": lambda call, value: value,
    "add": lambda call, a, b: a + b,
    "later": lambda call, at, by: at + by,
    "distinct": lambda call, values: values,
    "first": lambda call, values: ("Some", values[0]) if values else NONE,
    "schema": lambda call: call.schema,
    "ids": lambda call: call.ids,
    "divide": divide,
    "not_run": lambda call, reason: fail(NotRun(reason)),
    "unknown": lambda call, reason: fail(OSError(reason)),
    "throw": lambda call: 1 / 0,
    "crash": lambda call: sys.exit(1),
    "print": lambda call, text: print(text, end="", flush=True),
    "sleep": sleep,
}


class Number:
    """A JSON number as it was written."""

    def __init__(self, text):
        self.text = text


class Object(dict):
    """A JSON object that remembers whether it had a key twice."""

    def __init__(self, pairs):
        super().__init__(pairs)
        self.repeats = len(self) != len(pairs)


def check_strict(value):
    if isinstance(value, str):
        value.encode()  # This fails on a lone surrogate.
    elif isinstance(value, Object) and value.repeats:
        raise ValueError("an object has the same key twice")
    elif isinstance(value, (list, dict)):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            check_strict(item)


def dump(value):
    if isinstance(value, Number):
        return value.text
    if isinstance(value, dict):
        return "{" + ",".join([dump(k) + ":" + dump(v) for k, v in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ",".join([dump(v) for v in value]) + "]"
    return json.dumps(value, ensure_ascii=False)


def record(fields, bound):
    return "record", [(f["name"], bind(f["type"], bound)) for f in fields]


def bind(term, bound):
    """Returns a term as (name, arguments), with its type parameters filled in."""
    if isinstance(term, str):
        return bound.get(term, (term, []))
    ((name, args),) = term.items()
    return name, [bind(arg, bound) for arg in args]


def expand(typ):
    """Returns a type as a built-in, a record of fields, or an enum of payloads."""
    name, args = typ
    if name == "Option":
        return "enum", {"None": None, "Some": args[0]}
    if name not in TYPES:
        return typ
    named = TYPES[name]
    bound = dict(zip(named.get("generics", []), args))
    if named["kind"] == "enum":
        return "enum", {v["name"]: payload(v, bound) for v in named.get("variants", [])}
    return record(named.get("fields", []), bound) if named["kind"] == "record" else ("Handle", [])


def payload(variant, bound):
    values = [bind(term, bound) for term in variant.get("values", [])]
    if variant.get("fields"):
        return record(variant["fields"], bound)
    return ("Tuple", values) if len(values) > 1 else values[0] if values else None


def rank(typ, value):
    """Returns something that Python orders as the protocol orders the value."""
    match expand(typ):
        case "List", [item]:
            return [rank(item, v) for v in value]
        case "Set", [item]:
            return sorted(rank(item, v) for v in value)
        case "Dict", pair:
            return sorted(rank(("Tuple", pair), entry) for entry in value)
        case "Tuple", items:
            return [rank(t, v) for t, v in zip(items, value)]
        case "record", fields:
            return [rank(t, value[name]) for name, t in fields]
        case "enum", variants:
            inner = variants[value[0]]
            return [list(variants).index(value[0]), inner and rank(inner, value[1])]
    return value


def parse_instant(year, rest, fraction, sign, hours, minutes):
    cycles, year = divmod(int(year) - 2000, 400)
    since = datetime.datetime.strptime(f"{2000 + year}{rest}", "%Y-%m-%dT%H:%M:%S") - EPOCH
    offset = int(sign + hours) * 3600 + int(sign + minutes) * 60 if sign else 0
    return cycles * CYCLE + int(since.total_seconds()) - offset + Decimal(fraction or 0)


def format_instant(seconds):
    whole = int(seconds.to_integral_value(decimal.ROUND_FLOOR))
    cycles, rest = divmod(whole, CYCLE)
    time = EPOCH + datetime.timedelta(seconds=rest)
    year = time.year + 400 * cycles
    year = f"{year:04}" if 0 <= year <= 9999 else f"{year:+05}"
    return f"{year}{time:-%m-%dT%H:%M:%S}{format_number(seconds - whole)[1:]}Z"


def parse_duration(sign, *parts):
    seconds = sum(Decimal(part or 0) * unit for part, unit in zip(parts, (86400, 3600, 60, 1)))
    return -seconds if sign else seconds


def format_number(number):
    return format(Decimal(number).normalize(), "f") if number else "0"


def decode_scalar(name, value):
    match name, value:
        case ("json.Value", _) | ("Text" | "Handle", str()) | ("Bool", bool()) | ("Unit", []):
            return value
        case "Int" | "Decimal", Number():
            number = Decimal(value.text)
            if number and (len(value.text) > MAX_DIGITS or abs(number.adjusted()) > MAX_DIGITS):
                raise ValueError(f"the number has more than {MAX_DIGITS} digits")
            if name == "Decimal" or number == int(number):
                return number if name == "Decimal" else int(number)
        case "Bytes", str():
            data = base64.b64decode(value)
            if base64.b64encode(data).decode() == value:
                return data
        case "Instant" | "Duration", str() if len(value) <= MAX_DIGITS:
            syntax, parse = (INSTANT, parse_instant) if name == "Instant" else (DURATION, parse_duration)
            if parts := re.fullmatch(syntax, value, re.ASCII):
                return parse(*parts.groups())
    raise ValueError(f"expected {name}")


def ascending(typ, values, path):
    ranks = [] if typ[0] == "json.Value" else [rank(typ, v) for v in values]
    if any(a >= b for a, b in zip(ranks, ranks[1:])):
        raise NotRun(f"at {path!r}: expected ascending order, with no repeats")
    return values


def decode(typ, value, path):
    def child(typ, key):
        return decode(typ, value[key], f"{path}/{str(key).replace('~', '~0').replace('/', '~1')}")

    def field(name, typ):
        if typ[0] == "Option":
            return NONE if value.get(name) is None else ("Some", child(typ[1][0], name))
        return child(typ, name) if name in value else fail(NotRun(f"at {path!r}: {name!r} is missing"))

    match expand(typ), value:
        case ("List", [item]), list():
            return [child(item, i) for i in range(len(value))]
        case ("Set", [item]), list():
            return ascending(item, decode(("List", [item]), value, path), path)
        case ("Tuple", items), list() if len(items) == len(value):
            return [child(t, i) for i, t in enumerate(items)]
        case ("Dict", [("Text", _), item]), dict():
            return [[key, child(item, key)] for key in value]
        case ("Dict", pair), list() if pair[0][0] != "Text":
            entries = decode(("List", [("Tuple", pair)]), value, path)
            ascending(pair[0], [key for key, _ in entries], path)
            return entries
        case ("record", fields), dict():
            return {name: field(name, t) for name, t in fields}
        case ("enum", variants), str() if value in variants and not variants[value]:
            return value, None
        case ("enum", variants), dict() if len(value) == 1 and variants.get(name := next(iter(value))):
            return name, child(variants[name], name)
    try:
        return decode_scalar(expand(typ)[0], value)
    except (ValueError, ArithmeticError) as error:
        raise NotRun(f"at {path!r}: {error}") from None


def encode(typ, value):
    match expand(typ):
        case "Int" | "Decimal", _:
            return Number(format_number(value))
        case "Bytes", _:
            return base64.b64encode(value).decode()
        case "Instant", _:
            return format_instant(value)
        case "Duration", _:
            return f"PT{format_number(value)}S"
        case "Unit", _:
            return []
        case ("List", [item]) | ("Set", [("json.Value", _) as item]):
            return [encode(item, v) for v in value]
        case "Set", [item]:
            ordered = sorted(value, key=lambda v: rank(item, v))
            return [encode(item, v) for i, v in enumerate(ordered) if i == 0 or v != ordered[i - 1]]
        case "Tuple", items:
            return [encode(t, v) for t, v in zip(items, value, strict=True)]
        case "Dict", [("Text", _), item]:
            return {key: encode(item, v) for key, v in value}
        case "Dict", pair:
            ordered = value if pair[0][0] == "json.Value" else sorted(value, key=lambda e: rank(pair[0], e[0]))
            return [encode(("Tuple", pair), entry) for entry in ordered]
        case "record", fields:
            return {
                name: encode(t[1][0], value[name][1]) if t[0] == "Option" else encode(t, value[name])
                for name, t in fields
                if t[0] != "Option" or value[name] != NONE
            }
        case "enum", variants:
            inner = variants[value[0]]
            return {value[0]: encode(inner, value[1])} if inner else value[0]
    return value


class Server:
    def __init__(self, listing, out):
        self.tools = {tool["identity"]: tool for tool in listing["tools"]}
        self.out = out
        self.lock = threading.Lock()
        self.running = {}

    def send(self, **message):
        line = (dump({"jsonrpc": "2.0", **message}) + "\n").encode(errors="replace")
        with self.lock:
            self.out.write(line)
            self.out.flush()

    def error(self, id, code, message):
        self.send(id=id, error={"code": code, "message": message})

    def reply(self, ids, outcome):
        self.send(method="reply", params={"run": ids[0], "call": ids[1], "outcome": outcome})

    def handle(self, line):
        try:
            message = json.loads(line.decode(), parse_int=Number, parse_float=Number, object_pairs_hook=Object,
                                 parse_constant=lambda name: fail(ValueError(f"{name} is not JSON")))
        except (ValueError, RecursionError) as error:
            return self.error(None, -32700, str(error))
        match message:
            case {"method": "call", "params": {"run": str(run), "call": str(call)} as params}:
                self.start((run, call), params)
            case {"method": "cancel", "params": {"run": str(run), "call": str(call)}}:
                if running := self.running.get((run, call)):
                    running.canceled.set()
            case {"method": "describe", "id": id}:
                tools = [{k: v for k, v in tool.items() if k != "signature"} for tool in self.tools.values()]
                self.send(id=id, result={"version": 1, "tools": tools})
            case {"method": str(method), "id": id}:
                self.error(id, -32601, f"there is no method {method!r}")
            case {"method": str(method)} if method != "call":
                pass
            case _:
                self.error(None, -32600, "the line is not a message")

    def start(self, ids, params):
        if ids in self.running:
            return self.error(None, -32600, f"call {ids} is already running")
        try:
            check_strict(params)
            if len(self.running) >= MAX_RUNNING:
                raise NotRun("the process is busy")
            tool = self.tools.get(str(params.get("tool"))) or fail(NotRun("there is no such tool"))
            bound = {name: ("json.Value", []) for name in tool["signature"].get("generics", [])}
            args = decode(record(tool["signature"]["parameters"], bound), params.get("args"), "")
        except (NotRun, ValueError, RecursionError) as error:
            return self.reply(ids, {"NotRun": str(error)})
        call = self.running[ids] = SimpleNamespace(ids=ids, schema=params.get("schema"), canceled=threading.Event())
        # Python waits for these threads before it exits, which is the drain.
        threading.Thread(target=self.run, args=(call, tool, bound, args)).start()

    def run(self, call, tool, bound, args):
        name, signature = tool["identity"].rpartition(".")[2], tool["signature"]
        try:
            try:
                result = FUNCTIONS["echo" if name.startswith("echo_") else name](call, **args)
                outcome = {"Ok": encode(bind(signature["result"], bound), result)}
            except Failed as failure:
                outcome = {"Failed": encode(bind(signature["error"], bound), failure.args[0])}
            outcome = Number(dump(outcome))  # A value that cannot be written must still get a reply.
        except NotRun as error:
            outcome = {"NotRun": str(error)}
        except BaseException as error:
            outcome = {"Unknown": repr(error)}
        del self.running[call.ids]
        self.reply(call.ids, outcome)


def main():
    if len(sys.argv) != 2:
        sys.exit("usage: tool.py LISTING")
    sys.setrecursionlimit(4000)
    # Sums are exact at this precision, in this thread and in new ones.
    for context in (decimal.getcontext(), decimal.DefaultContext):
        context.prec = 4 * MAX_DIGITS
    with open(sys.argv[1], encoding="utf-8-sig") as file:
        listing = json.load(file)
    TYPES.update({named["identity"]: named for named in listing["types"]})
    # Keep the stream to ourselves, so that a stray print goes to standard error.
    server = Server(listing, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    for line in sys.stdin.buffer:
        if line.strip():
            server.handle(line)


if __name__ == "__main__":
    main()
