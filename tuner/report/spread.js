// The spread of a bucket's trials, on a logarithmic scale of slowdown.

const ROLES = ["winner", "default", "baseline"];

// [role, slowdown]: from the trials where there are any, else from the stored times.
function marksOf(bucket) {
  if (bucket.dots.length)
    return ROLES.flatMap((role) => {
      const leader = bucket.leaders.find(([, , , roles]) => roles.includes(role));
      return leader ? [[role, leader[0]]] : [];
    });
  const ratios = [bucket.winner ? 1 : 0, overDefault(bucket), overBaseline(bucket)];
  return ROLES.map((role, i) => [role, ratios[i]]).filter(([, ratio]) => ratio > 0);
}

const slowdownsOf = (bucket) => [
  ...bucket.dots.map(Math.abs),
  ...marksOf(bucket).map(([, slowdown]) => slowdown),
];

function logScale(slowdowns, left, right) {
  const low = Math.min(1, least(slowdowns));
  const high = Math.max(1.25, greatest(slowdowns));
  const at = (slowdown) => left + ((right - left) * Math.log(slowdown / low)) / Math.log(high / low);
  const decades = [1, 10, 100, 1e3, 1e4].flatMap((power) => [power, 2 * power, 5 * power]);
  const ticks = [];
  for (const tick of high < 4 ? [1, 1.1, 1.25, 1.5, 2, 3] : decades)
    if (tick <= high && (!ticks.length || at(tick) - at(ticks.at(-1)) > 34)) ticks.push(tick);
  return { at, ticks };
}

function tickLabels(scale, y) {
  return scale.ticks.map((tick) => svg("text", { x: scale.at(tick), y }, `${tick}×`));
}

// Dots pile up in columns, and overlap where a column is too tall.
function dotPiles(dots, scale, floor, height) {
  const pitch = 7.5;
  const piles = groupBy(dots, (dot) => Math.round(scale.at(Math.abs(dot)) / pitch));
  const rise = Math.min(pitch, height / greatest([...piles.values()].map((pile) => pile.length)));
  return [...piles].map(([column, pile]) =>
    pile
      .sort((a, b) => (a < 0) - (b < 0))
      .map((dot, i) => {
        const place = { cx: column * pitch, cy: floor - 5 - i * rise, r: 3 };
        return svg("circle", { ...place, class: dot < 0 ? "dot cut" : "dot" });
      }),
  );
}

function spreadChart(bucket) {
  const width = 480;
  const floor = bucket.dots.length ? 150 : 62;
  const scale = logScale(slowdownsOf(bucket), 14, width - 16);
  const marks = marksOf(bucket).map(([role, slowdown], i) => {
    const x = scale.at(slowdown);
    const flipped = x > width - 110;
    const label = { x: x + (flipped ? -5 : 5), y: 12 + 15 * i, class: flipped ? "end" : "start" };
    return svg(
      "g",
      { class: `mark ${role}` },
      svg("line", { x1: x, x2: x, y1: 2 + 15 * i, y2: floor }),
      svg("text", label, `${role} ${formatRatio(slowdown)}`),
    );
  });
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${floor + 20}`, role: "img", "aria-label": "Spread of the trials" },
    svg("line", { x1: 0, x2: width, y1: floor, y2: floor, class: "axis" }),
    tickLabels(scale, floor + 15),
    dotPiles(bucket.dots, scale, floor, floor - 52),
    marks.reverse(),
  );
}

// One line for each bucket, all on one scale.
function spreadStrips(buckets) {
  const frame = { width: 340, height: 18 };
  const scale = logScale(buckets.flatMap(slowdownsOf), 8, frame.width - 16);
  const stroke = (slowdown, top) =>
    `M${scale.at(Math.abs(slowdown)).toFixed(1)} ${top}V${frame.height - top}`;
  const strip = (bucket) =>
    svg(
      "svg",
      frame,
      svg("path", { class: "ticks", d: bucket.dots.map((dot) => stroke(dot, 5)).join("") }),
      marksOf(bucket)
        .reverse()
        .map(([role, slowdown]) => svg("path", { class: `mark ${role}`, d: stroke(slowdown, 1) })),
    );
  return { ruler: svg("svg", frame, tickLabels(scale, 13)), strip };
}
