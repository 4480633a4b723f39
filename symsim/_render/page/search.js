// Search among the libraries, and among the symbols of the packed index.

let symbolIndex = null;

async function unpackSymbols() {
  const bytes = Uint8Array.from(atob(byId("symbols").textContent), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const lines = (await new Response(stream).text()).split("\n").filter(Boolean);
  const names = lines.map((line) => line.slice(0, line.indexOf("\t", line.indexOf("\t") + 1)).toLowerCase());
  return { lines, names };
}

const loadSymbols = () => (symbolIndex ??= unpackSymbols());

function holdsInOrder(text, words) {
  let at = 0;
  return words.every((word) => (at = text.indexOf(word, at) + 1) > 0);
}

// A star stands for any text, unless it is a pointer in a C++ signature.
const patternParts = (query) => (/[(<]/.test(query) || !/[^*]/.test(query) ? [query] : query.split("*").filter(Boolean));

// Not every name was demangled, so "ns::name" is also sought the way compilers mangle it.
function findSymbols({ lines, names }, query) {
  const words = query.split("(")[0].split("::").filter(Boolean);
  const mangled = words.map((word) => word.length + word).join("");
  const parts = patternParts(query);
  const found = [];
  names.forEach((name, at) => {
    const rawOnly = name.endsWith("\t") && /^(_z|\?)/.test(name);
    const mayBeIt = rawOnly && words.length > 1 && (name.includes(mangled) || holdsInOrder(name, words));
    if (!(mayBeIt || holdsInOrder(name, parts))) return;
    const exact = name.startsWith(`${query}\t`) || name.includes(`\t${query}(`) || name.endsWith(`\t${query}`);
    found.push([exact ? 0 : rawOnly ? 1000 + name.length : name.length, at]);
  });
  return found.sort((a, b) => a[0] - b[0]).map(([, at]) => lines[at]);
}

const rawName = (line) => line.slice(0, line.indexOf("\t"));
const baseName = (path) => path.split(/[/\\]/).at(-1);

function withoutDots(path) {
  const plain = path.replaceAll("\\", "/").replace(/\/\.(?=\/)|\/[^/]+(?<!\.\.)\/\.\.(?=\/)/, "");
  return plain === path ? path : withoutDots(plain);
}

// A path from another machine is still matched by its last part.
function findFiles(files, query, { exactly }) {
  const matches = (text) => (exactly ? text.toLowerCase() === query : holdsInOrder(text.toLowerCase(), patternParts(query)));
  const among = (test) => [...files.keys()].filter((number) => test(files[number]));
  const paths = (file) => [file.path, file.realPath, ...file.spellings];
  if (baseName(query) === query) {
    // The module a.b is the file a/b.so, with or without a tag before the ending.
    // A package is a folder of site-packages, or of a wheel.
    const module = query.replaceAll(".", "/");
    const places = [query.includes(".") && `/${module}.`, `-packages/${module}/`, `.whl/${module}/`].filter(Boolean);
    const isModule = (file) => places.some((place) => withoutDots(file.path.toLowerCase()).includes(place));
    return among((file) => isModule(file) || [file.soname, file.owner, file.name, ...paths(file).map(baseName)].some(matches));
  }
  const wanted = withoutDots(query);
  const found = among((file) => paths(file).some((path) => withoutDots(path.toLowerCase()).includes(wanted)));
  return found.length || !baseName(query) ? found : findFiles(files, baseName(query), { exactly: true });
}

// In a whole line of an error, only a word or a quotation that is exactly a name counts.
function findInLine(files, { lines, names }, line) {
  const quoted = [...line.matchAll(/[`'"\u2018]([^`'"\u2019]+)['"\u2019]/g)].map((match) => match[1]);
  const named = line.match(/(?:symbol:|entry point) (.+?)(?:,? version | could not |$)/)?.slice(1) ?? [];
  const words = line.split(/[\s,;'"`()[\]]+|(?<!:):(?![:\\/])/).map((word) => word.replace(/\.$|(?<=^[^?]+)@.*/, ""));
  const wanted = new Set([...quoted, ...named, ...words].filter(Boolean));
  // A plain word such as "error" is also a function of the C library.
  const marked = new Set([...quoted, ...named]);
  const fits = (name) => wanted.has(name) && (marked.has(name) || !/^[a-z]+$/.test(name));
  // Python on Windows names only the last part of a module.
  const module = line.match(/while importing (\w+)/)?.[1];
  const modules = [...files.keys()].filter((number) => files[number].name.toLowerCase().split(".")[0] === module);
  const fileWords = [...wanted].filter((word) => /[./\\]/.test(word) || marked.has(word));
  return {
    files: [...new Set([...modules, ...fileWords.flatMap((word) => findFiles(files, word, { exactly: true }))])],
    symbols: lines.filter((_, at) => names[at].split("\t").some(fits)),
  };
}

function symbolRow(line, panel) {
  const [raw, demangled, , references] = line.split("\t");
  const name = demangled || raw;
  return [
    link(name.length > 160 ? `${name.slice(0, 160)}...` : name, () => panel.go({ symbol: raw })),
    />(,|$)/.test(references) && element("b", { class: "refused" }, " undefined"),
  ];
}

function showResults(data, index, panel, typed) {
  const query = typed.trim().toLowerCase().replace(/^[`'"\u2018\u201c]([^`'"]+)[`'"\u2019\u201d]$/, "$1");
  let files = findFiles(data.files, query, {});
  let symbols = findSymbols(index, query.replace(/^([^?@]+)@.*/, "$1"));
  // A call or a prototype is sought by the name before its parameters.
  const called = query.match(/^(?:[^(]*?[\s*&])?([\w:~]+) ?\(.*\)[\w\s]*;?$/)?.[1];
  const isError = /: /.test(query.replace(/^(public|protected|private): /, ""));
  if (!symbols.length && called && !isError) symbols = findSymbols(index, called);
  const isLine = !symbols.length && /\s/.test(query) && !files.length;
  if (isLine) ({ files, symbols } = findInLine(data.files, index, query));
  const sections = [
    section(count(files.length, "file"), files, (number) => panel.fileRow(number)),
    section(count(symbols.length, "symbol"), symbols, (line) => symbolRow(line, panel)),
  ];
  const isExact = symbols.length && rawName(symbols[0]).toLowerCase() === query;
  const left = data.symbolsTotal - data.symbolsHeld;
  panel.show(
    !files.length && !symbols.length && element("p", {}, "No library or symbol matches."),
    isLine || isExact ? sections.reverse() : sections,
    left > 0 && element("p", { class: "faint" }, `${count(left, "symbol")} did not fit in this page; symsim why knows them all.`),
  );
}
