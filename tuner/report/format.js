// Elements, numbers and bucket names. Names from a cache only ever become text nodes.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

// The parser knows the namespace of SVG, so the page holds no URL at all.
const svgNamespace = new DOMParser().parseFromString("<svg>", "text/html").body.firstChild
  .namespaceURI;
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(svgNamespace, tag), attributes, children);

const NONE = "–";
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const greatest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const distinct = (items) => [...new Set(items)];
const naturally = new Intl.Collator("en", { numeric: true }).compare;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const digits = (number) => number.toFixed(number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2);
const formatRatio = (ratio) => (ratio ? `${digits(ratio)}×` : NONE);
const formatCount = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatScaled(number, units) {
  if (!number) return NONE;
  let step = 0;
  for (; number >= 999.5 && step + 1 < units.length; step++) number /= 1000;
  return `${digits(number)} ${units[step]}`;
}

const formatTime = (us) => formatScaled(us, ["µs", "ms", "s"]);
const formatFlops = (flopsPerUs) => formatScaled(flopsPerUs, ["MFLOP/s", "GFLOP/s", "TFLOP/s"]);
const formatRate = (bytesPerUs) => formatScaled(bytesPerUs, ["MB/s", "GB/s", "TB/s"]);
const formatEnergy = (joules) => formatScaled(joules * 1e6, ["µJ", "mJ", "J"]);

function formatSize(size) {
  let step = 0;
  for (; size >= 1024 && size % 1024 === 0 && step < 4; step++) size /= 1024;
  return size + ["", "K", "M", "G", "T"][step];
}

// "16385..131072" reads as "≤128K", and "131073.." as ">128K".
function formatBounds(bounds) {
  const [, low, high] = /^(\d+)\.\.(\d*)$/.exec(bounds) ?? [];
  if (low === undefined) return bounds;
  if (high) return low === high ? low : `≤${formatSize(Number(high))}`;
  return Number(low) > 0 ? `>${formatSize(low - 1)}` : "any";
}

// "dtype=i32,n=0..9" as a Map from axis to bounds.
function parseBucket(name) {
  const terms = name ? name.split(",").map((term) => /^([^=]*)=?(.*)$/s.exec(term)) : [];
  return new Map(terms.map(([, axis, bounds]) => [axis, bounds]));
}

function formatTerm([axis, bounds]) {
  const short = formatBounds(bounds);
  return /^[≤>]/.test(short) ? `${axis} ${short[0]} ${short.slice(1)}` : `${axis} = ${short}`;
}

const formatTerms = (terms) => [...terms].map(formatTerm).join(",  ");
const bucketTitle = (bucket) => formatTerms(bucket.axes) || "all shapes";

function formatConfig(params, values) {
  const settings = params.map((name, i) => (values[i] === null ? "" : `${name}=${values[i]}`));
  return settings.filter(Boolean).join(" ");
}

const ratioToWinner = (key) => (bucket) =>
  bucket.winner?.us > 0 ? bucket.winner[key] / bucket.winner.us : 0;
const overDefault = ratioToWinner("defaultUs");
const overBaseline = ratioToWinner("baselineUs");
const bandwidth = ratioToWinner("bytes");

function card(title, note, ...content) {
  const heading = html("header", {}, html("h2", {}, title), note && html("p", {}, note));
  return html("section", { class: "card" }, heading, content);
}

// Columns are [heading, class]; rows are [attributes, cells].
function table(columns, rows) {
  const cell = (tag) => (content, i) => html(tag, { class: columns[i][1] }, content);
  const head = html("tr", {}, columns.map(([heading]) => heading).map(cell("th")));
  const body = rows.map(([attributes, cells]) => html("tr", attributes, cells.map(cell("td"))));
  return html("div", { class: "scroll" }, html("table", {}, head, body));
}

function dropdown(label, options, chosen, choose) {
  const items = options.map((text, i) => html("option", { selected: i === chosen }, text));
  const onchange = (event) => choose(event.target.selectedIndex);
  return html("label", {}, label, html("select", { onchange }, items));
}
