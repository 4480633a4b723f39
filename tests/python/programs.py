"""Generates small packages around one load that fails. Whether they reach it is left to chance.

A program is built from the inside out: the load is wrapped in a few constructs, each of which may
pass control on, withhold it, or catch the failure.
"""

import textwrap

# To catch the failure of one's only library is an error by design, so _good is loaded first.
HEAD = "from . import _good, helpers\nhere = __path__[0]\n"
STANDARD = ("contextlib", "ctypes", "functools", "importlib", "operator", "os")
HELPERS = """\
class Settings:
    on = True
on = True
items = [1]
def turn_off():
    global on
    on = False
def call(f, *args):
    return f(*args)
def keep(f, *args):
    return f
def empty(container):
    container.clear()
def set_flag(holder, value):
    holder.on = value
def quiet(f):
    def wrapper():
        try:
            return f()
        except (ImportError, OSError):
            return None
    return wrapper
"""
LOADS = [
    "from . import _bad",
    "import pkg._bad",
    "importlib.import_module('._bad', __name__)",
    "__import__('pkg', fromlist=['_bad'])",
    "ctypes.CDLL(here + '/libbad.so')",
    "ctypes.cdll.LoadLibrary(os.path.join(here, 'libbad.so'))",
    "functools.partial(ctypes.CDLL, mode=os.RTLD_GLOBAL)(f'{here}/libbad.so')",
    "{'c': ctypes.CDLL}['c'](here + '/libbad.so')",
    "[ctypes.CDLL(here + '/lib%s.so' % n) for n in ('good', 'bad')]",
    "assert ctypes.CDLL(here + '/libbad.so')",
]

# In these templates, BODY is the inner code, N a number that makes names unique, and YES is True or
# False. The text before "--" goes to the top level of the module, and the rest stays in place.
CALLS = [
    "def fN():\n BODY\n--\nfN()",
    "def fN():\n BODY\n--\nfN",
    "def fN():\n BODY\n--\nhelpers.call(fN)",
    "def fN():\n BODY\n--\nhelpers.keep(fN)",
    "def fN():\n BODY\ngN = fN\n--\ngN()",
    "def gN():\n fN()\ndef fN():\n BODY\n--\ngN()",
    "def fN(go):\n if not go:\n  return\n BODY\n--\nfN(YES)",
    "def fN():\n for _ in os.urandom(1):\n  if os.getpid() > 0:\n   return\n BODY\n--\nfN()",
    "def fN():\n while os.getpid():\n  if YES:\n   return\n  break\n BODY\n--\nfN()",
    "def fN(go):\n if go:\n  BODY\npN = functools.partial(fN, YES)\n--\npN()",
    "def fN():\n BODY\ndef gN():\n pass\ntN = {True: fN, False: gN}\n--\ntN[YES]()",
    "def fN():\n BODY\ntN = {True: fN, False: int}\n--\nhN = tN[os.getpid() > 0]\nhN()",
    "def fN():\n BODY\ntN = []\ndef rN():\n for f in tN:\n  f()\nrN()\ntN.append(fN)\n--\nrN()",
    "tN = []\ndef aN(f):\n tN.append(f)\n@aN\ndef gN():\n fN()\ndef fN():\n BODY\n--\ntN[0]()",
    "def fN():\n BODY\ntN = [fN]\ntN.pop()\n--\nfor f in tN:\n f()",
    "def fN():\n BODY\n--\n(lambda: fN())()",
    "def fN():\n BODY\n--\nglobals()['fN']()",
    "def fN():\n BODY\n--\neval('fN()')",
    "def fN(x):\n BODY\n--\nsorted([1], key=fN)",
    "def fN(x):\n BODY\n--\nlist(map(fN, [1]))",
    "def fN(x):\n BODY\n--\nmN = map(fN, [1])",
    "def fN(x):\n BODY\n--\nmN = (fN(x) for x in [1])",
    "def fN():\n BODY\n--\nYES and fN()",
    "def fN():\n BODY\n--\nf'{fN()!r:>4}'",
    "def fN():\n yield 1\n BODY\n--\nnext(fN())",
    "def fN():\n yield 1\n BODY\n--\nlist(fN())",
    "@helpers.quiet\ndef fN():\n BODY\n--\nfN()",
    "@functools.lru_cache(maxsize=None)\ndef fN():\n BODY\n--\nfN()",
    "--\n@helpers.call\ndef fN():\n BODY",
    "--\n@helpers.keep\ndef fN():\n BODY",
    "class CN:\n def start(self):\n  BODY\nbN = CN()\n--\nbN.start()",
    "class CN:\n def start(self):\n  BODY\n def stop(self):\n  pass\nbN = CN()\n--\nbN.stop()",
    "class CN:\n def go(self):\n  BODY\ndef fN(o):\n o.go()\n--\nfN(CN())",
    "class CN:\n def go(self):\n  BODY\nclass DN(CN):\n def go(self):\n  super().go()\n"
    "--\nDN().go()",
    "class CN:\n def go(self):\n  BODY\nclass DN(CN):\n def go(self):\n  pass\n--\nDN().go()",
    "class CN:\n def go(self):\n  BODY\n--\noN = CN() if os.getpid() else None\noN.go()",
    "class CN:\n def go(self):\n  BODY\n--\ngetattr(CN(), 'g' + 'o')()",
    "class CN:\n def __init__(self):\n  BODY\n--\nCN()",
    "class CN:\n def __new__(cls):\n  BODY\n--\nCN()",
    "class CN:\n def __call__(self):\n  BODY\ncN = CN()\n--\ncN()",
    "class CN:\n def __getitem__(self, key):\n  BODY\ncN = CN()\n--\ncN[0]",
    "class CN:\n @property\n def p(self):\n  BODY\ncN = CN()\n--\nvN = cN.p",
    "class CN:\n @classmethod\n def go(cls):\n  BODY\n--\nCN.go()",
    "class CN:\n def __init_subclass__(cls):\n  BODY\n--\nclass DN(CN):\n pass",
    "--\nclass CN:\n BODY",
    "--\nclass CN:\n '''Text.'''\n def f():\n  BODY\n value = f()",
]
FLOW = [
    "--\nif YES:\n BODY",
    "--\nif os.getpid() > 0:\n BODY",
    "--\nif os.getpid() < 0:\n BODY",
    "--\nif (YES and\nTrue):\n BODY",
    "--\nfor iN in range(3):\n if iN == 2 + YES:\n  BODY",
    "--\nfor iN in range(1200):\n if iN == 1100:\n  BODY",
    "--\ntN = {}\nfor iN in range(300):\n tN[chr(iN)] = str(iN)\nBODY",
    "--\niN = 0\nwhile iN < 250:\n iN += 1\nif iN == 250 + YES:\n BODY",
    "--\nfor iN in [1]:\n if YES:\n  break\nelse:\n BODY",
    "--\nsN = False\nfor iN in os.urandom(2):\n if sN:\n  BODY\n sN = True",
    "--\ntry:\n BODY\nexcept KeyError:\n pass",
    "--\ntry:\n BODY\nexcept* KeyError:\n pass",
    "--\ntry:\n BODY\nexcept (ImportError, OSError):\n pass",
    "--\ntry:\n BODY\nexcept Exception as e:\n raise RuntimeError('no') from e",
    "--\ntry:\n int('x' if YES else '1')\nexcept ValueError:\n BODY",
    "--\ntry:\n int('x' if YES else '1')\n BODY\nexcept ValueError:\n pass",
    "--\nokN = False\ntry:\n int('x' if YES else '1')\n okN = True\nexcept ValueError:\n pass\n"
    "if okN:\n BODY",
    "--\ntry:\n pass\nfinally:\n BODY",
    "--\nwith contextlib.suppress(KeyError):\n BODY",
    "--\nmatch YES:\n case x if x:\n  BODY",
]
# Each sets something up, may change it, and then tests it.
STATE = [
    ("class CN:\n on = True", "CN.on = False", "CN.on"),
    ("class CN:\n on = False", "CN.on = True", "CN.on"),
    ("class CN:\n on = True", "del CN.on", "hasattr(CN, 'on')"),
    ("class CN:\n on = True", "setattr(CN, 'on', False)", "CN.on"),
    ("class CN:\n on = True", "helpers.set_flag(CN, False)", "CN.on"),
    ("class CN:\n on = True\ncN = CN()", "cN.on, xN = False, 1", "cN.on"),
    ("class CN:\n on = True\n def off(self):\n  self.on = False\ncN = CN()", "cN.off()", "cN.on"),
    ("class CN:\n on = True\nvN = CN.on", "CN.on = False", "vN"),
    ("aN = True\nvN = not aN", "helpers.keep(0)\naN = False", "vN"),
    ("dN = {'k': 1}", "dN.pop('k')", "'k' in dN"),
    ("dN = {'k': 1}", "del dN['k']", "dN.get('k')"),
    ("dN = {'k': 1}", "dN.clear()", "dN"),
    ("dN = {'k': 0}", "dN.update(k=1)", "dN['k']"),
    ("dN = {'k': [1]}", "dN['k'].pop()", "dN['k']"),
    ("dN = {'k': 1}\neN = dN", "eN['k'] = 0", "dN['k']"),
    ("lN = [1]", "helpers.empty(lN)", "lN"),
    ("lN = [1]", "del lN[:]", "len(lN)"),
    ("lN = [1]", "operator.delitem(lN, 0)", "lN"),
    ("lN = []", "lN.append(1)", "lN"),
    ("lN = [1]\nvN = len(lN)", "lN.clear()", "vN"),
    ("lN = [1]\ndef mN():\n lN.remove(1) if lN else 0", "mN()", "1 in lN"),
    ("gN = True\ndef mN():\n global gN\n gN = False", "mN()", "gN"),
    ("gN = True", "globals()['gN'] = False", "gN"),
    ("pass", "helpers.turn_off()", "helpers.on"),
    ("pass", "helpers.on = False", "helpers.on"),
    ("pass", "helpers.Settings.on = False", "helpers.Settings.on"),
    ("pass", "helpers.items.clear()", "helpers.items"),
    ("pass", "os.environ['VN'] = '1'", "os.environ.get('VN')"),
]
CHANGES = [
    "CHANGE",
    "CHANGE",
    "pass",
    "if os.getpid() > 0:\n CHANGE",
    "if os.getpid() < 0:\n CHANGE",
]
NEWER = {
    (3, 12): [
        "def fN[\n T,\n](x: T):\n BODY\n--\nfN(1)",
        "class CN[T: (int, str)]:\n def go(self):\n  BODY\n--\nCN().go()",
        "def fN():\n BODY\n--\ntype AN[T] = fN()",
        'def fN(x):\n BODY\n--\nf"a{fN("b")}{\n1 # one\n}"',
        '--\nif f"{"a" if YES else "b"}" == "a":\n BODY',
    ],
    (3, 13): ["def fN[T = int, *U = *tuple[int]]():\n BODY\n--\nfN()"],
    (3, 14): [
        "--\ntry:\n BODY\nexcept KeyError, IndexError:\n pass",
        'def fN():\n BODY\n--\nt"{fN()}"',
    ],
    (3, 15): ["def fN():\n BODY\n return []\n--\n[*fN() for _ in [1]]"],
}


def generate(chance, version):
    """Return the source of a package's modules, by file name."""
    newer = [each for since, listed in NEWER.items() if version >= since for each in listed]
    flow = [
        each for each in FLOW if version >= (3, 11) or not ("except*" in each or "match" in each)
    ]
    tops, body = [], chance.choice(LOADS)
    for number in range(chance.randint(1, 4)):
        kind = chance.choice([CALLS, CALLS, flow, STATE, *([newer] if newer else [])])
        template = chance.choice(kind)
        if kind is STATE:
            setup, change, test = template
            change = _fill(chance.choice(CHANGES), "CHANGE", change)
            template = f"{setup}\n{change}\n--\nif {test}:\n BODY"
        template = _numbered(template, number).replace("YES", chance.choice(["True", "False"]))
        top, body = (_fill(part, "BODY", body) for part in f"\n{template}".split("\n--\n"))
        tops.append(top)
    source = "\n".join([*tops, body, ""])
    imports = "".join(f"import {name}\n" for name in STANDARD if f"{name}." in source)
    return {"__init__.py": HEAD + imports + source, "helpers.py": HELPERS}


def _numbered(template, number):
    return template.replace("None", "\0").replace("N", str(number)).replace("\0", "None")


def _fill(template, word, text):
    lines = template.split("\n")
    return "\n".join(
        textwrap.indent(text, line[: -len(word)]) if line.strip() == word else line
        for line in lines
    )
