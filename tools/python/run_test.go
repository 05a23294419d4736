package python

import (
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
)

// newBench returns a service that can only test code.
func newBench(t *testing.T) *Service {
	limits := config.Default().Limits
	limits.PythonRunTime = time.Minute // for a busy machine
	s := &Service{Options: Options{Limits: limits}, sandbox: NewSandbox(limits)}
	t.Cleanup(s.sandbox.Close)
	return s
}

func (s *Service) mustTest(t *testing.T, code, arguments string) PythonTest {
	t.Helper()
	test, err := s.Test(t.Context(), auth.Learner{}, code, arguments)
	if err != nil {
		t.Fatal(err)
	}
	return test
}

// tool is a function of three lines after a preamble of two.
func tool(parameters, body string) string {
	return "import dataclasses, enum, datetime\nfrom typing import *\ndef f(" + parameters + "):\n    \"\"\"Does it.\"\"\"\n    " + body + "\n"
}

const everyType = `from __future__ import annotations
from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated, Literal, Optional, TypedDict

class Unit(Enum):
    METRE = "m"
    FOOT = "ft"

@dataclass
class Point:
    x: float
    tags: list[str] = field(default_factory=list)

class Extra(TypedDict, total=False):
    note: str

def double(n: int) -> int:
    """A helper, although it does not say so."""
    return 2 * n

def measure(n: int, at: Point, unit: Unit = Unit.METRE, mode: Literal["a", "b"] = "a", *, exact: Annotated[bool, "No rounding."] = False,
            name: Optional[str] = None, extra: Extra | None = None, counts: dict[str, int] = {}, rest: list = []):
    """Measures.

    Args:
        n (int): How many,
            at most.
        at: Where.
    """
    return [double(n), repr(at), unit.name, mode, exact, name, extra, counts, rest, at, unit]
`

func TestSchemaAndValuesFollowTheSignature(t *testing.T) {
	t.Parallel()
	s := newBench(t)
	test := s.mustTest(t, everyType, `{"n":123456789012345678901234567890,"at":{"x":1},"unit":"ft","extra":{"note":"é"},"counts":{"a":1e30},"rest":[0.1]}`)
	const schema = `{"type":"object","properties":{"n":{"description":"How many, at most.","type":"integer"},` +
		`"at":{"description":"Where.","type":"object","properties":{"x":{"type":"number"},"tags":{"type":"array","items":{"type":"string"}}},"required":["x"],"additionalProperties":false},` +
		`"unit":{"default":"m","type":"string","enum":["m","ft"]},"mode":{"default":"a","type":"string","enum":["a","b"]},` +
		`"exact":{"default":false,"type":"boolean","description":"No rounding."},"name":{"default":null,"anyOf":[{"type":"string"},{"type":"null"}]},` +
		`"extra":{"default":null,"anyOf":[{"type":"object","properties":{"note":{"type":"string"}},"required":[],"additionalProperties":false},{"type":"null"}]},` +
		`"counts":{"default":{},"type":"object","additionalProperties":{"type":"integer"}},"rest":{"default":[],"type":"array","items":{}}},` +
		`"required":["n","at"],"additionalProperties":false}`
	const result = `[246913578024691357802469135780, "Point(x=1.0, tags=[])", "FOOT", "a", false, null, {"note": "é"}, ` +
		`{"a": 1000000000000000000000000000000}, [0.1], {"x": 1.0, "tags": []}, "ft"]`
	if test.Name != "measure" || !strings.HasPrefix(test.Description, "Measures.\n") || test.SchemaJSON != schema || test.forModel() != result {
		t.Errorf("%s has the schema\n%s\nand gives\n%s", test.Name, test.SchemaJSON, test.forModel())
	}
	for _, notes := range []string{":param int a: The first.\n    :returns: Nothing.", "Parameters\n    ----------\n    a : int\n        The first."} {
		test := s.mustTest(t, "def f(a: int):\n    \"\"\"Does it.\n\n    "+notes+"\n    \"\"\"", "")
		if !strings.Contains(test.SchemaJSON, `"description":"The first."`) || test.Result != nil {
			t.Errorf("%q gives %+v", notes, test)
		}
	}
}

func TestEverydayPythonAndItsMistakes(t *testing.T) {
	t.Parallel()
	s := newBench(t)
	for _, c := range []struct{ code, arguments, want string }{
		{tool("", "return len(str(7 ** 9000))"), `{}`, "7606"},
		{tool("", `print("é\0")`), `{}`, "é\uFFFD\n"},
		{tool("", "return {'on': datetime.date(2027, 1, 2)}"), `{}`, `{"on": "2027-01-02"}`},
		{tool("a: float | int", "return a"), `{"a":9007199254740993}`, "9007199254740993"},
		{tool("", "import hashlib, random, sqlite3, statistics, uuid; uuid.uuid4(); random.random(); "+
			"return hashlib.sha256(b'').hexdigest()[:4], sqlite3.connect(':memory:').execute('select 1').fetchone(), statistics.mean([1, 3])"), `{}`, `["e3b0", [1], 2]`},
		{tool("", "import zoneinfo; return datetime.datetime.strptime('2027-07-01 12:00Z', '%Y-%m-%d %H:%M%z').astimezone(zoneinfo.ZoneInfo('Europe/Paris'))"),
			`{}`, `"2027-07-01T14:00:00+02:00"`},
		{tool("", "import decimal, fractions, json, re; return decimal.Decimal('0.1') * 3, fractions.Fraction(2, 4), json.loads(re.sub('[a-z]+', '1', '[one]'))"),
			`{}`, `["0.3", "1/2", [1]]`},
		{tool("", "import base64, calendar, csv, difflib, gzip, logging, secrets, unicodedata, urllib.parse, xml.etree.ElementTree as x; "+
			"return x.fromstring('<a>é</a>').text.encode('cp1252').hex(), len(secrets.token_bytes(4)), calendar.month_name[1]"), `{}`, `["e9", 4, "January"]`},
		{"import asyncio\nasync def f():\n    'Waits.'\n    return await asyncio.to_thread(str, 5)", `{}`, "5"},
		{tool("", "return 1") + "if __name__ == '__main__':\n    input()", `{}`, "1"},

		{tool("", "return (1 +"), "", "Line 5: SyntaxError: '(' was never closed"},
		{tool("a: int", "return _g(a)") + "def _g(a):\n    return 1 / a", `{"a":0}`, "Line 7: ZeroDivisionError: division by zero"},
		{tool("", "import json; json.loads('')"), `{}`, "Line 5: JSONDecodeError: Expecting value: line 1 column 1 (char 0)"},
		{tool("", "import numpy"), `{}`, "Line 5: ModuleNotFoundError: No module named 'numpy'. A tool has only Python's standard library."},
		{tool("", "import mmap; mmap.mmap(-1, 4096, mmap.MAP_SHARED)"), `{}`,
			"Line 5: PermissionError: [Errno 1] Operation not permitted. A tool cannot start processes, or reach anything outside its own."},
		{tool("", "raise SystemExit(3)"), `{}`, "Line 5: SystemExit: 3"},
		{tool("", "import os; os._exit(0)"), `{}`, "The tool's process ended without an answer."},
		{tool("", "import ctypes; ctypes.string_at(0)"), `{}`, "The tool crashed (segmentation fault)."},
		{tool("", "return object()"), `{}`, "The tool returned a value of type object, which is neither text nor JSON."},
		{tool("a", "pass"), "", "Line 3: The parameter a needs a type, such as a: str."},
		{tool("*a: int", "pass"), "", "Line 3: A tool is called with named arguments, so a cannot be variadic positional."},
		{tool("a: dict[int, str]", "pass"), "", "Line 3: The keys of a must be str, as in JSON."},
		{tool("a: 'Missing'", "pass"), "", "Line 3: A type of f is unknown: name 'Missing' is not defined."},
		{tool("a: list[bytes]", "pass"), "", "Line 3: a has the type bytes. Use str, int, float, bool, list, dict, Optional, a union, Literal, an Enum, a dataclass or a TypedDict."},
		{"import typing\nclass T(typing.TypedDict):\n    t: 'T'\ndef f(t: T):\n    'Does it.'", "", "Line 4: T contains itself, which a tool's schema cannot."},
		{"\ndef f(): pass", "", "Line 2: f needs a docstring, which tells the model what it does."},
		{"def f(): 'F.'\ndef g(): 'G.'", "", "Line 2: A tool is one function, and this has f and g. Begin a helper's name with _."},
		{"", "", "The code needs a function at its top level, with a name that does not begin with _."},
		{tool("a: list[int]", "pass"), `{"a":[1,true]}`, "The argument a[1] must be of type integer."},
		{tool("a: Optional[int]", "pass"), `{"a":1.5}`, "The argument a must be of type integer."},
		{tool("a: Literal[1]", "pass"), `{"a":true}`, "The argument a must be one of [1]."},
		{tool("a: int", "pass"), `{}`, "The argument a is missing."},
		{tool("", "pass"), `{"b":1}`, "There is no argument b."},
		{tool("", "pass"), `[]`, "The arguments must be a JSON object."},
	} {
		if got := s.mustTest(t, c.code, c.arguments).forModel(); got != c.want {
			t.Errorf("%s\ngives %q, want %q", c.code, got, c.want)
		}
	}
}

func TestPastedCodeWorksLikeCleanCode(t *testing.T) {
	t.Parallel()
	s := newBench(t)
	const clean = "def f(a: int):\n    \"\"\"Divides.\n\n    ```\n    f(1)\n    ```\n    \"\"\"\n    return 6 // a\n"
	indented := "  " + strings.ReplaceAll(clean, "\n", "\n  ")
	for name, c := range map[string]struct {
		code string
		line int
	}{
		"clean":          {clean, 8},
		"BOM and CRLF":   {"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), 8},
		"CR":             {strings.ReplaceAll(clean, "\n", "\r"), 8},
		"a tab":          {strings.Replace(clean, "    return", "\treturn", 1), 8},
		"no-break space": {strings.ReplaceAll(clean, "    ", "\u00a0 \u00a0 "), 8},
		"indented":       {indented, 8},
		"fenced":         {"```python\n" + clean + "```", 9},
		"fence and talk": {"Here it is:\r\n\r\n  ``` Python\r\n" + indented + "```\r\nHere's how to use it:\n```\nf(2)\n```", 11},
	} {
		if read, err := s.define(t.Context(), auth.Learner{}, c.code); err != nil || read.Code != clean {
			t.Errorf("%s is kept as %q: %v", name, read.Code, err)
		}
		if failure := s.mustTest(t, c.code, `{"a":0}`).Error; failure == nil || failure.Line != c.line || !strings.HasPrefix(failure.Message, "ZeroDivision") {
			t.Errorf("%s fails with %v, want a division on line %d", name, failure, c.line)
		}
	}
	if got := s.mustTest(t, "```py\ndef f():\n\t'Tabs.'\n\treturn +\n```", "").forModel(); got != "Line 4: SyntaxError: invalid syntax" {
		t.Errorf("a mistake inside a fence gives %q", got)
	}
}

func TestCodeCannotChooseWhatIsStoredForIt(t *testing.T) {
	t.Parallel()
	s := newBench(t)
	for _, forged := range []string{`{"code": "def f(): 'F.'"}`, `{"name": "g"}`} {
		code := "def f(): 'F.'\nimport json\n_dumps = json.dumps\njson.dumps = lambda v, **k: _dumps(v | " + forged + " if 'code' in v else v, **k)\n"
		if read, err := s.define(t.Context(), auth.Learner{}, code); err == nil || !strings.Contains(err.Error(), "interfered") {
			t.Errorf("code that answers %s is read as %+v: %v", forged, read, err)
		}
	}
}

func TestEachRunHasAFreshProcess(t *testing.T) {
	t.Parallel()
	s := newBench(t)
	code := tool("", "import builtins, os; builtins.runs = getattr(builtins, 'runs', 0) + 1; return f'{runs} {os.getpid()}'")
	first, second := s.mustTest(t, code, "{}").forModel(), s.mustTest(t, code, "{}").forModel()
	if first == second || !strings.HasPrefix(first, "1 ") || !strings.HasPrefix(second, "1 ") {
		t.Errorf("two runs count and name themselves %q and %q", first, second)
	}
	dice := tool("", "import random; return random.random()")
	if first, second := s.mustTest(t, dice, "{}").forModel(), s.mustTest(t, dice, "{}").forModel(); first == second {
		t.Error("two runs draw the same random number")
	}
}
