// The map of winners: one axis across, one down, and a small map for each choice of the others.

const MEASURES = [
  { name: "speed-up over the default", of: overDefault, format: formatRatio, isRatio: true },
  { name: "speed-up over the baseline", of: overBaseline, format: formatRatio, isRatio: true },
  { name: "bandwidth", of: bandwidth, format: formatRate },
  { name: "time", of: (bucket) => bucket.winner?.us ?? 0, format: formatTime },
];

const boundsOn = (buckets, axis) =>
  distinct(buckets.map((bucket) => bucket.axes.get(axis) ?? "")).sort(naturally);

// The axes that vary: sizes before choices, and then those with more values.
function rankAxes(buckets) {
  const weigh = (axis) => {
    const bounds = boundsOn(buckets, axis);
    return bounds.length < 2 ? 0 : bounds.length + (bounds[0].includes("..") ? 1e6 : 0);
  };
  const axes = distinct(buckets.flatMap((bucket) => [...bucket.axes.keys()]));
  const weighed = axes.map((axis) => [axis, weigh(axis)]).filter(([, weight]) => weight > 0);
  return weighed.sort((a, b) => b[1] - a[1]).map(([axis]) => axis);
}

// From a value to the style of its cell. A ratio below 1 gets the colour of a loss.
function shading(measure, buckets) {
  const values = buckets.map(measure.of).filter(Boolean);
  const low = measure.isRatio ? 1 : least(values);
  const span = Math.log(Math.max(greatest(values) / low, 1.5));
  return (value) => {
    const depth = value ? Math.min(Math.abs(Math.log(value / low)) / span, 1) : 0;
    const kind = value ? (value < 0.995 * low ? "loss" : "gain") : "blank";
    return { class: `cell ${kind}`, style: `--depth:${depth}` };
  };
}

function mapGrid(buckets, across, down, columns, cellOf) {
  const rows = boundsOn(buckets, down);
  if (rows.length * columns.length > 4 * buckets.length + 64 || columns.length > 24)
    return html("div", { class: "tiles" }, buckets.map((bucket) => cellOf(bucket, true)));
  const keyOf = (row, column) => JSON.stringify([row, column]);
  const placed = groupBy(buckets, ({ axes }) => keyOf(axes.get(down) ?? "", axes.get(across) ?? ""));
  const label = (text, kind) => html("span", { class: kind, title: text }, formatBounds(text));
  const corner = [across && `${across} →`, down && `${down} ↓`].filter(Boolean).join("\n");
  return html(
    "div",
    { class: "grid", style: `--columns:${columns.length}` },
    html("span", { class: "corner" }, corner),
    columns.map((column) => label(column, "column")),
    rows.map((row) => [
      label(row, "row"),
      columns.map((column) => {
        const [bucket] = placed.get(keyOf(row, column)) ?? [];
        return bucket ? cellOf(bucket, false) : html("span", { class: "hole" });
      }),
    ]),
  );
}

function drawMap(section, measure, param, selection) {
  const [across, down, ...others] = rankAxes(section.buckets);
  const shade = shading(measure, section.buckets);
  const cellOf = (bucket, named) =>
    html(
      "button",
      { ...shade(measure.of(bucket)), ...selection.attributes(bucket), title: bucketTitle(bucket) },
      named && html("small", {}, bucketTitle(bucket)),
      html("b", {}, measure.format(measure.of(bucket))),
      html("small", {}, bucket.winner ? bucket.winner.values[param] : "no winner"),
    );
  const columns = boundsOn(section.buckets, across);
  const facetOf = ({ axes }) => formatTerms([...axes].filter(([axis]) => others.includes(axis)));
  return [...groupBy(section.buckets, facetOf)].map(([title, buckets]) =>
    html(
      "figure",
      { style: `--columns:${Math.min(columns.length, 12)}` },
      title && html("figcaption", {}, title),
      mapGrid(buckets, across, down, columns, cellOf),
    ),
  );
}

// The parameter to show at first: one that matters, and whose winning value changes.
function tellingParam(section) {
  const shares = meanShares(section);
  const interest = section.params.map((_, param) => {
    const values = [...winsOf(section, param).keys()];
    const isNamed = values.some((value) => Number.isNaN(Number(value)));
    return values.length > 1 ? 0.01 + shares[param] + (isNamed ? 0.25 : 0) : 0;
  });
  return interest.indexOf(greatest(interest));
}

function mapCard(section, selection) {
  const measures = MEASURES.filter(({ of }, i) => i === 3 || section.buckets.some(of));
  const chosen = { measure: 0, param: tellingParam(section) };
  const maps = html("div", { class: "maps" });
  const choose = (key) => (index) => {
    chosen[key] = index;
    maps.replaceChildren(...drawMap(section, measures[chosen.measure], chosen.param, selection));
    selection.highlight();
  };
  choose("measure")(0);
  const controls = html(
    "div",
    { class: "controls" },
    dropdown("Colour by", measures.map(({ name }) => name), 0, choose("measure")),
    section.params.length > 0 &&
      dropdown("Show the winner’s", section.params, chosen.param, choose("param")),
  );
  return card("Winners by bucket", "Select a bucket to see its trials.", controls, maps);
}
