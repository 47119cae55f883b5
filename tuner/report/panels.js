// The cards around the map: one bucket, the parameters, the rejections and all buckets.

// For each parameter, its share of the effect, as a mean over the buckets that have trials.
function meanShares({ params, buckets }) {
  const fitted = buckets.filter(({ effects }) => effects.length);
  return params.map((_, i) => sum(fitted.map(({ effects }) => effects[i][0] / fitted.length)));
}

// From each winning value of a parameter to its buckets.
function winsOf(section, param) {
  const decided = section.buckets.filter(({ winner }) => winner && winner.values[param] !== null);
  return groupBy(decided, ({ winner }) => winner.values[param]);
}

const chip = (name, value, kind = "") =>
  html("span", { class: `chip ${kind}` }, html("span", {}, name), html("b", {}, value));

// Rows are [name, share, chips].
function effectList(rows, hasShares) {
  const bar = (share) => [
    html("span", { class: "bar", style: `--share:${share}` }),
    html("span", { class: "number" }, `${Math.round(share * 100)}%`),
  ];
  return html(
    "div",
    { class: hasShares ? "effects" : "effects plain" },
    rows
      .sort((a, b) => b[1] - a[1])
      .map(([name, share, chips]) => [
        html("code", {}, name),
        hasShares && bar(share),
        html("span", { class: "chips" }, chips),
      ]),
  );
}

function parametersCard(section) {
  const shares = meanShares(section);
  const hasShares = shares.some(Boolean);
  const rows = section.params.map((name, param) => {
    const wins = [...winsOf(section, param)].sort((a, b) => b[1].length - a[1].length);
    const chips = wins.slice(0, 8).map(([value, buckets]) => chip(value, `wins ${buckets.length}`));
    return [name, shares[param], chips];
  });
  const note = hasShares
    ? "Each one’s share of the differences between trials, and how many buckets each value wins."
    : "How many buckets each value wins. Their effects need the trial log.";
  return rows.length > 0 && card("Which parameters matter", note, effectList(rows, hasShares));
}

function bucketEffects(section, bucket) {
  const rows = bucket.effects.map(([share, ...values], param) => [
    section.params[param],
    share,
    values
      .sort((a, b) => naturally(a[0], b[0]))
      .map(([value, slowdown, wins]) => chip(value, formatRatio(slowdown), wins ? "best" : "")),
  ]);
  const notable = rows.filter(([, share]) => share >= 0.02);
  const heading = html("h3", {}, "What each value costs here, in its best trial");
  return notable.length > 0 && [heading, effectList(notable, true)];
}

const roleTag = (role) => html("span", { class: `tag ${role}` }, role);

function resourceCells(resources) {
  if (!resources) return ["", "", "", ""];
  const [registers, localBytes, sharedBytes, occupancy] = resources;
  return [`${registers}`, `${localBytes} B`, `${sharedBytes} B`, `${Math.round(occupancy * 100)}%`];
}

// Each configuration shows only how it differs from the winner.
function leaderTable(section, bucket) {
  const winning = bucket.winner?.values ?? [];
  const hasResources = bucket.leaders.some((leader) => leader[5]);
  const rows = bucket.leaders.map(([slowdown, us, isWhole, roles, values, resources]) => {
    const changes = values.map((value, i) => (value === winning[i] ? null : value));
    const config = html("code", {}, formatConfig(section.params, changes));
    const about = isWhole ? "" : "≈ ";
    const times = [about + formatRatio(slowdown), about + formatTime(us)];
    return [{}, [...times, ...(hasResources ? resourceCells(resources) : []), [roles.map(roleTag), config]]];
  });
  const numbers = ["slowdown", "time", ...(hasResources ? ["registers", "spills", "shared", "occupancy"] : [])];
  const columns = [...numbers.map((name) => [name, "number"]), ["differs from the winner in", "wide"]];
  return rows.length > 0 && table(columns, rows);
}

function describeMethod({ method, noise, tunedAt }) {
  const [objective, timer, l2, launch, checked, compiler, date] = method;
  const facts = [
    tunedAt && `tuned at ${tunedAt.replaceAll(",", ", ")}`,
    objective && `ranked by ${objective}`,
    timer && `timer: ${timer}`,
    l2 && `${l2} L2`,
    launch === "graph" && "as in a graph",
    noise > 0 && `noise ${(noise * 100).toFixed(1)}%`,
    checked && `checked against: ${checked}`,
    compiler,
    date.slice(0, 10),
  ];
  return html("p", { class: "fine" }, facts.filter(Boolean).join(" · "));
}

// Entries are [label, value]; those without a value are left out.
function figures(entries) {
  const known = entries.filter(([, value]) => value !== NONE);
  const item = ([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value));
  return html("dl", { class: "figures" }, known.map(item));
}

function winnerSummary(section, bucket) {
  const { winner } = bucket;
  if (!winner) return html("p", { class: "warning" }, "No winner is stored for this bucket.");
  const chips = section.params.map(
    (name, i) => winner.values[i] !== null && chip(name, winner.values[i], "best"),
  );
  return [
    figures([
      ["time", formatTime(winner.us)],
      ["over the default", formatRatio(overDefault(bucket))],
      ["over the baseline", formatRatio(overBaseline(bucket))],
      ["bandwidth", formatRate(bandwidth(bucket))],
      ["arithmetic", formatFlops(winner.flops / winner.us)],
      ["energy", formatEnergy(winner.joules)],
    ]),
    winner.warning && html("p", { class: "warning" }, `Flagged while measuring: ${winner.warning}`),
    html("div", { class: "chips" }, chips),
  ];
}

function spreadNote({ dots, timed, trials }) {
  if (!trials) return "Time against the winner’s. There is no trial log for this bucket.";
  return [
    `${counted(trials, "trial")}, ${formatCount(trials - timed)} rejected.`,
    "Slowdown is a trial’s score over the best score.",
    dots.length < timed && `The ${dots.length} dots are evenly spaced by rank.`,
    dots.some((dot) => dot < 0) && "Hollow dots were dropped early.",
  ]
    .filter(Boolean)
    .join(" ");
}

function bucketCard(section, bucket) {
  return card(
    bucketTitle(bucket),
    null,
    winnerSummary(section, bucket),
    slowdownsOf(bucket).length > 0 && spreadChart(bucket),
    html("p", { class: "fine" }, spreadNote(bucket)),
    leaderTable(section, bucket),
    bucketEffects(section, bucket),
    bucket.winner && describeMethod(bucket.winner),
  );
}

// Reasons that differ only in their numbers are shown once.
function rejectionKind(section, kind, entries) {
  const examples = entries.flatMap(({ bucket, examples }) =>
    examples.map(([reason, values]) => ({ bucket, reason, values })),
  );
  const patterns = groupBy(examples, ({ reason }) => reason.replace(/\d+/g, "0"));
  const items = [...patterns.values()].slice(0, 4).map(([{ bucket, reason, values }]) => {
    const where = `${bucketTitle(bucket)}: ${formatConfig(section.params, values)}`;
    return html("li", {}, html("code", {}, reason), html("p", { class: "fine" }, where));
  });
  const trials = counted(sum(entries.map(({ count }) => count)), "trial");
  const extent = html("span", {}, `${trials} in ${counted(entries.length, "bucket")}`);
  return [html("h3", { class: "kind" }, kind, extent), html("ul", {}, items)];
}

function rejectionsCard(section) {
  const entries = section.buckets.flatMap((bucket) =>
    bucket.rejections.map(([kind, count, examples]) => ({ bucket, kind, count, examples })),
  );
  const kinds = [...groupBy(entries, ({ kind }) => kind)];
  const hasTrials = section.buckets.some(({ trials }) => trials);
  const empty = hasTrials ? "No trial was rejected." : "Rejections need the trial log.";
  return card(
    "Rejections",
    kinds.length ? "Candidates that could not win, with examples of why." : empty,
    kinds.map(([kind, ofKind]) => rejectionKind(section, kind, ofKind)),
  );
}

function bucketsCard(section, selection) {
  const { ruler, strip } = spreadStrips(section.buckets);
  const columns = [
    ["bucket"],
    ...["time", "over default", "over baseline", "trials"].map((name) => [name, "number"]),
    [ruler],
    ...section.params.map((name) => [name, "value"]),
  ];
  const rows = section.buckets.map((bucket) => [
    selection.attributes(bucket, true),
    [
      [bucketTitle(bucket), bucket.winner?.warning && roleTag("warning")],
      formatTime(bucket.winner?.us),
      formatRatio(overDefault(bucket)),
      formatRatio(overBaseline(bucket)),
      formatCount(bucket.trials || (bucket.winner?.trials ?? 0)),
      strip(bucket),
      ...section.params.map((_, i) => bucket.winner?.values[i] ?? NONE),
    ],
  ]);
  const note = ["Each trial’s slowdown, with these marked: ", ROLES.map(roleTag)];
  return card("All buckets", note, table(columns, rows));
}
