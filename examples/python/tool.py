#!/usr/bin/env python3
"""A tool process on the standard library (Python 3.11 or later), written from docs/tool-protocol.md.

    flint-toolgen conform --listing > conformance.json
    flint-toolgen conform -- python3 tool.py conformance.json

The listing's signatures drive decoding and encoding. To serve other tools, change FUNCTIONS and pass
their listing. Decimal is a Fraction, as are Instant and Duration, in seconds. A Record is a dict, as
is a Dict with Text keys; any other Dict is a list of pairs. An enum or Option is (name, payload).
"""

import base64
import json
import os
import re
import sys
import threading
from collections import namedtuple
from datetime import date
from fractions import Fraction
from functools import cache
from itertools import pairwise

MAX_DEPTH = 512
MAX_DIGITS = 2000  # 4,096 bits are 1,234 digits.
MAX_RUNNING = 256
NONE = ("None", None)

Call = namedtuple("Call", "run id schema canceled")


class Failed(Exception):
    """It happened, and failed with the declared error, which is the argument."""


class NotRun(Exception):
    """It certainly did not happen. Any other exception ends as Unknown."""


def throw(error):
    raise error


FUNCTIONS = {  # Each takes the Call, then its parameters by name.
    "echo": lambda call, value: value,
    "add": lambda call, a, b: a + b,
    "later": lambda call, at, by: at + by,
    "distinct": lambda call, values: set(values),
    "first": lambda call, values: ("Some", values[0]) if values else NONE,
    "schema": lambda call: call.schema,
    "ids": lambda call: (call.run, call.id),
    "divide": lambda call, a, b: int(Fraction(a, b)) if b else throw(Failed(("ByZero", a))),
    "not_run": lambda call, reason: throw(NotRun(reason)),
    "unknown": lambda call, reason: throw(RuntimeError(reason)),
    "throw": lambda call: throw(ValueError("an ordinary error")),
    "crash": lambda call: sys.exit("crashed"),
    "print": lambda call, text: print(text, end="", flush=True),
    "sleep": lambda call, duration: call.canceled.wait(float(duration)) and throw(RuntimeError("canceled")),
}


class Invalid(ValueError):
    """A value that does not fit its type. pointer is the JSON Pointer to it."""

    pointer = ""


def require(condition, reason):
    if not condition:
        raise Invalid(reason)


def expect(kind, data, name):
    require(type(data) is kind, f"expected {name}")
    return data


class Number(str):
    """A JSON number as it was written."""


def prune(text):
    """Replaces whatever is nested too deeply with null, so that the call's ids can still be read."""
    kept, start, depth = [], 0, 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', text):
        if token[0] in "[{":
            depth += 1
            if depth == MAX_DEPTH:
                kept.append(text[start:token.start()] + "null")
        elif token[0] in "]}":
            if depth == MAX_DEPTH:
                start = token.end()
            depth -= 1
    return "".join(kept) + text[start:] if depth == 0 else text


def parse(line):
    """Returns the message and the faults that make it less than strict. Raises if it is no JSON object."""
    faults = []

    def members(pairs):
        result = dict(pairs)
        if len(result) < len(pairs):
            faults.append("an object has duplicate keys")
        return result

    text = line.decode(errors="surrogateescape")
    pruned = prune(text)
    if pruned != text:
        faults.append(f"nested deeper than {MAX_DEPTH}")
    message = json.loads(pruned, object_pairs_hook=members, parse_int=Number, parse_float=Number,
                         parse_constant=lambda name: require(False, f"{name} is not JSON"))
    if re.search("[\ud800-\udfff]", json.dumps(message, ensure_ascii=False)):
        faults.append("a string has a lone surrogate or is not UTF-8")
    return expect(dict, message, "an object"), faults


def dump(value):
    if type(value) is Number:
        return value
    if type(value) is list:
        return "[" + ",".join([dump(item) for item in value]) + "]"
    if type(value) is dict:
        return "{" + ",".join([json.dumps(key) + ":" + dump(item) for key, item in value.items()]) + "}"
    return json.dumps(value)


def exact(text):
    """Reads a number, measuring it first: expanding 1e999999999 would take minutes."""
    mantissa, _, exponent = text.lower().partition("e")
    if not mantissa.strip("-0."):
        return Fraction(0)
    require(len(exponent) < 20 and len(mantissa) + abs(int(exponent or 0)) <= MAX_DIGITS, "the number is too large")
    return Fraction(text)


def read_int(data):
    value = exact(expect(Number, data, "Int"))
    require(value.denominator == 1, "expected a whole number")
    return int(value)


def write_decimal(value):
    places = value.denominator.bit_length()  # 10**places is a multiple of any 2**a * 5**b this long.
    scaled = abs(value) * 10**places
    require(scaled.denominator == 1, "the number has no finite decimal form")
    whole, fraction = divmod(int(scaled), 10**places)
    return Number("-" * (value < 0) + str(whole) + f".{fraction:0{places}}".rstrip("0").rstrip("."))


def read_bytes(data):
    value = base64.b64decode(expect(str, data, "Bytes"))
    require(base64.b64encode(value).decode() == data, "expected padded standard base64")
    return value


INSTANT = re.compile(r"(\d{4}|[+-]\d{4,})-(\d\d)-(\d\d)T([01]\d|2[0-3]):([0-5]\d):([0-5]\d(?:\.\d+)?)"
                     r"(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))", re.ASCII)
DURATION = re.compile(r"(-?)P(?=.)(?:(-?\d+)D)?(?:T(?=.)(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+(?:\.\d+)?)S)?)?", re.ASCII)

# date knows only the years 1 to 9999, but the calendar repeats every 400 years.
CYCLE_DAYS = 146097
EPOCH = date(2000, 1, 1).toordinal()


def read_instant(data):
    match = INSTANT.fullmatch(expect(str, data, "Instant"))
    require(match, "expected an Instant such as 2026-03-21T09:30:00Z")
    year, month, day, hour, minute, second, sign, offset_hour, offset_minute = match.groups()
    cycles, year = divmod(int(exact(year)) - 2000, 400)
    days = cycles * CYCLE_DAYS + date(2000 + year, int(month), int(day)).toordinal() - EPOCH
    offset = int(sign + offset_hour) * 60 + int(sign + offset_minute) if sign else 0
    return ((days * 24 + int(hour)) * 60 + int(minute) - offset) * 60 + exact(second)


def write_instant(value):
    minutes, second = divmod(value, 60)
    days, minutes = divmod(minutes, 24 * 60)
    cycles, days = divmod(days, CYCLE_DAYS)
    day = date.fromordinal(EPOCH + days)
    year = day.year + 400 * cycles
    year = f"{year:04}" if 0 <= year <= 9999 else f"{year:+05}"
    return f"{year}-{day:%m-%d}T{minutes // 60:02}:{minutes % 60:02}:{'0' * (second < 10)}{write_decimal(second)}Z"


def read_duration(data):
    match = DURATION.fullmatch(expect(str, data, "Duration"))
    require(match, "expected a Duration such as PT90S")
    sign, *parts = match.groups("0")
    seconds = sum(exact(part) * unit for part, unit in zip(parts, (86400, 3600, 60, 1)))
    return -seconds if sign else seconds


# A codec reads JSON into a value, writes it back, and gives the key that orders it.
# That of an Option also has some, the codec of what it holds.
Codec = namedtuple("Codec", "read write key some", defaults=[lambda value: value, lambda value: value, None])

SCALARS = {
    "Text": Codec(lambda data: expect(str, data, "Text")),
    "Bool": Codec(lambda data: expect(bool, data, "Bool")),
    "Int": Codec(read_int),
    "Decimal": Codec(lambda data: exact(expect(Number, data, "Decimal")), write_decimal),
    "Bytes": Codec(read_bytes, lambda value: base64.b64encode(value).decode()),
    "Instant": Codec(read_instant, write_instant),
    "Duration": Codec(read_duration, lambda value: f"PT{write_decimal(value)}S"),
    "json.Value": Codec(lambda data: data, key=lambda value: float("nan")),  # NaN is never out of order.
}


def read_at(step, codec, data):
    try:
        return codec.read(data)
    except ValueError as error:  # base64 and date raise plain ones.
        fault = error if isinstance(error, Invalid) else Invalid(str(error))
        fault.pointer = "/" + str(step).replace("~", "~0").replace("/", "~1") + fault.pointer
        raise fault from None


def list_of(item):
    return Codec(lambda data: [read_at(i, item, x) for i, x in enumerate(expect(list, data, "an array"))],
                 lambda value: [item.write(x) for x in value],
                 lambda value: [item.key(x) for x in value])


def tuple_of(*items):
    def read(data):
        require(type(data) is list and len(data) == len(items), f"expected an array of {len(items)}")
        return tuple(read_at(i, item, data[i]) for i, item in enumerate(items))

    return Codec(read,
                 lambda value: [item.write(x) for item, x in zip(items, value, strict=True)],
                 lambda value: [item.key(x) for item, x in zip(items, value)])


def ascending(item, key):
    """A list that is refused if it is out of order, and sorted when it is written."""
    items = list_of(item)

    def read(data):
        value = items.read(data)
        require(not any(a >= b for a, b in pairwise(map(key, value))), "expected ascending order, with no repeats")
        return value

    return Codec(read, lambda value: items.write(sorted(value, key=key)), lambda value: items.key(sorted(value, key=key)))


def dict_of(key, item):
    pairs = ascending(tuple_of(key, item), lambda pair: key.key(pair[0]))
    if key is not SCALARS["Text"]:
        return pairs
    return Codec(lambda data: {k: read_at(k, item, x) for k, x in expect(dict, data, "an object").items()},
                 lambda value: {k: item.write(value[k]) for k in sorted(value)},
                 lambda value: pairs.key(value.items()))


def enum_of(payloads):
    """payloads maps each variant to a codec, or to None if it has no payload."""

    def read(data):
        if type(data) is str and data in payloads and not payloads[data]:
            return data, None
        require(type(data) is dict and len(data) == 1, "expected one of " + ", ".join(payloads))
        (name, payload), = data.items()
        require(payloads.get(name), f"{name} is not a variant with a payload")
        return name, read_at(name, payloads[name], payload)

    def write(value):
        name, payload = value
        return {name: payloads[name].write(payload)} if payloads[name] else name

    def key(value):
        name, payload = value
        return list(payloads).index(name), payloads[name].key(payload) if payloads[name] else 0

    return Codec(read, write, key)


def record_of(fields):
    def read_field(name, codec, data):
        if codec.some:
            return NONE if data.get(name) is None else ("Some", read_at(name, codec.some, data[name]))
        require(name in data, f"the member {name} is missing")
        return read_at(name, codec, data[name])

    def read(data):
        expect(dict, data, "an object")
        return {name: read_field(name, codec, data) for name, codec in fields.items()}

    def write(value):
        return {name: codec.some.write(value[name][1]) if codec.some else codec.write(value[name])
                for name, codec in fields.items() if not codec.some or value[name] != NONE}

    return Codec(read, write, lambda value: [codec.key(value[name]) for name, codec in fields.items()])


class Types:
    """Turns a listing's terms into codecs. scope maps type parameters to their codecs."""

    def __init__(self, declarations):
        self.declarations = {declaration["identity"]: declaration for declaration in declarations}

    def codec(self, term, scope):
        name, terms = (term, []) if type(term) is str else next(iter(term.items()))
        args = [self.codec(arg, scope) for arg in terms]
        match name:
            case "Unit":  # Whatever a function returns, such as None, is written as [].
                return tuple_of()._replace(write=lambda value: [])
            case "Tuple":
                return tuple_of(*args)
            case "List":
                return list_of(*args)
            case "Set":
                return ascending(args[0], args[0].key)
            case "Dict":
                return dict_of(*args)
            case "Option":
                return enum_of({"None": None, "Some": args[0]})._replace(some=args[0])
        if name in self.declarations:  # Built on use, because a type may contain itself.
            declared = cache(lambda: self.declared(self.declarations[name], args))
            return Codec(lambda data: declared().read(data), lambda value: declared().write(value),
                         lambda value: declared().key(value))
        return scope.get(name) or SCALARS[name]

    def declared(self, declaration, args):
        scope = dict(zip(declaration.get("generics", []), args))
        if declaration["kind"] == "record":
            return self.record(declaration.get("fields", []), scope)
        if declaration["kind"] == "enum":
            return enum_of({variant["name"]: self.payload(variant, scope) for variant in declaration["variants"]})
        return Codec(lambda data: expect(str, data, "a handle"))

    def payload(self, variant, scope):
        if variant.get("fields"):
            return self.record(variant["fields"], scope)
        values = [self.codec(term, scope) for term in variant.get("values", [])]
        return tuple_of(*values) if len(values) > 1 else next(iter(values), None)

    def record(self, fields, scope):
        return record_of({field["name"]: self.codec(field["type"], scope) for field in fields})


class Tool:
    def __init__(self, declaration, types):
        name, signature = declaration["identity"].rpartition(".")[2], declaration["signature"]
        scope = dict.fromkeys(signature.get("generics", []), SCALARS["json.Value"])
        self.function = FUNCTIONS["echo" if name.startswith("echo_") else name]
        self.parameters = types.record(signature["parameters"], scope)
        self.result = types.codec(signature["result"], scope)
        self.error = types.codec(signature["error"], scope) if "error" in signature else None

    def outcome(self, call, args):
        try:
            args = self.parameters.read(args)
        except Invalid as fault:
            return {"NotRun": f'invalid arguments: at "{fault.pointer}": {fault}'}
        try:
            return {"Ok": self.result.write(self.function(call, **args))}
        except Failed as failure:
            return {"Failed": self.error.write(failure.args[0])}
        except NotRun as reason:
            return {"NotRun": str(reason)}


class Process:
    def __init__(self, listing, output):
        types = Types(listing.get("types", []))
        self.tools = {tool["identity"]: Tool(tool, types) for tool in listing["tools"]}
        self.described = [{k: v for k, v in tool.items() if k != "signature"} for tool in listing["tools"]]
        self.output, self.writing, self.running = output, threading.Lock(), {}

    def send(self, **members):
        line = dump({"jsonrpc": "2.0", **members}) + "\n"
        with self.writing:
            self.output.write(line.encode())
            self.output.flush()

    def refuse(self, request_id, reason, code=-32600):
        self.send(id=request_id, error={"code": code, "message": reason})

    def receive(self, line):
        try:
            message, faults = parse(line)
        except (ValueError, RecursionError) as error:
            return self.refuse(None, f"not a JSON-RPC message: {error}", -32700)
        request_id, method, params = message.get("id"), message.get("method"), message.get("params")
        ids = (params.get("run"), params.get("call")) if type(params) is dict else (None, None)
        if message.get("jsonrpc") != "2.0" or type(method) is not str:
            self.refuse(request_id, 'expected "jsonrpc":"2.0" and a method')
        elif method in ("call", "cancel") and any(type(part) is not str for part in ids):
            self.refuse(request_id, "run and call must be strings")
        elif method == "call":
            self.start(ids, params, faults)
        elif faults:
            self.refuse(request_id, faults[0])
        elif method == "cancel":
            if call := self.running.get(ids):
                call.canceled.set()
        elif method == "describe":
            self.send(id=request_id, result={"version": 1, "tools": self.described})
        elif "id" in message:
            self.refuse(request_id, f"unknown method {method}", -32601)

    def start(self, ids, params, faults):
        if ids in self.running:
            return self.refuse(None, "a call with these ids is running")
        tool = self.tools.get(str(params.get("tool")))
        if not tool:
            faults.append(f"there is no tool {params.get('tool')}")
        if len(self.running) >= MAX_RUNNING:
            faults.append("the process is busy; call again later")
        call = Call(*ids, params.get("schema"), threading.Event())
        if faults:
            return self.reply(call, {"NotRun": faults[0]})
        self.running[ids] = call
        # Python waits for threads that are not daemons before it exits, which is the drain.
        threading.Thread(target=self.run, args=(call, tool, params.get("args")), daemon=False).start()

    def run(self, call, tool, args):
        try:
            outcome = tool.outcome(call, args)
            dump(outcome)  # A value that cannot be written must fail here, where it still gets a reply.
        except BaseException as error:
            outcome = {"Unknown": str(error) or type(error).__name__}
        del self.running[call.run, call.id]  # First, since the host may reuse the ids once it has the reply.
        self.reply(call, outcome)

    def reply(self, call, outcome):
        self.send(method="reply", params={"run": call.run, "call": call.id, "outcome": outcome})


def main(listing_path):
    sys.setrecursionlimit(20 * MAX_DEPTH)
    sys.set_int_max_str_digits(0)  # exact has its own limit.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # From here on, whatever a tool prints is a log line.
    with open(listing_path, encoding="utf-8-sig") as file:
        process = Process(json.load(file), output)
    for line in sys.stdin.buffer:
        if line.strip():
            process.receive(line)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit("usage: tool.py LISTING"))
