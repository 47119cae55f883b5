// The page: a tab for each op on each GPU. The address's fragment keeps the tab and the bucket.

const report = JSON.parse(document.getElementById("data").textContent);
const content = html("main", {});
const tabs = html("nav", {});

// Ties the elements that stand for a bucket to the card that shows it.
function makeSelection(section, sectionIndex, holder) {
  let current;
  const highlight = () => {
    for (const node of content.querySelectorAll("[data-bucket]"))
      node.classList.toggle("selected", Number(node.dataset.bucket) === current?.index);
  };
  const select = (bucket) => {
    current = bucket;
    holder.replaceChildren(bucketCard(section, bucket));
    highlight();
  };
  const attributes = (bucket, scrolls) => ({
    "data-bucket": bucket.index,
    onclick() {
      select(bucket);
      history.replaceState(null, "", `#${sectionIndex}-${bucket.index}`);
      if (scrolls) holder.scrollIntoView({ behavior: "smooth" });
    },
  });
  return { attributes, highlight, select };
}

function overview({ buckets }) {
  const speedups = (of) => buckets.map(of).filter(Boolean);
  const mean = (ratios) => ratios.length && Math.exp(sum(ratios.map(Math.log)) / ratios.length);
  const trials = sum(buckets.map((bucket) => bucket.trials || (bucket.winner?.trials ?? 0)));
  const logged = buckets.some((bucket) => bucket.trials);
  return figures([
    ["over the default, geometric mean", formatRatio(mean(speedups(overDefault)))],
    ["over the default, at most", formatRatio(greatest([0, ...speedups(overDefault)]))],
    ["over the baseline, geometric mean", formatRatio(mean(speedups(overBaseline)))],
    [buckets.length === 1 ? "bucket" : "buckets", formatCount(buckets.length)],
    ["trials", formatCount(trials)],
    ["rejected", logged ? formatCount(sum(buckets.map((b) => b.trials - b.timed))) : NONE],
  ]);
}

const sectionName = ({ op, exact }) => (exact ? `${op} (exact shapes)` : op);
const describeGpu = ({ gpu, cc, sms }) =>
  `${gpu} · compute capability ${(cc / 10).toFixed(1)} · ${sms} SMs`;

function showSection(index, bucketIndex) {
  const section = report.sections[index];
  const { buckets, total } = section;
  buckets.forEach((bucket, i) => Object.assign(bucket, { index: i, axes: parseBucket(bucket.name) }));
  for (const tab of tabs.querySelectorAll("button"))
    tab.classList.toggle("selected", Number(tab.value) === index);
  const holder = html("aside", {});
  const selection = makeSelection(section, index, holder);
  const title = [html("h1", {}, sectionName(section)), html("p", {}, describeGpu(section))];
  const cards = [mapCard(section, selection), parametersCard(section), rejectionsCard(section)];
  content.replaceChildren();
  fill(content, {}, [
    html("div", { class: "overview" }, html("hgroup", {}, title), overview(section)),
    buckets.length < total &&
      html("p", { class: "warning" }, `Only ${buckets.length} of ${total} buckets are shown.`),
    html("div", { class: "columns" }, html("div", {}, cards), holder),
    bucketsCard(section, selection),
  ]);
  const gains = buckets.map(overDefault);
  selection.select(buckets[bucketIndex] ?? buckets[gains.indexOf(greatest(gains))]);
}

function makeTab([index, section]) {
  const onclick = () => {
    showSection(index);
    history.replaceState(null, "", `#${index}`);
  };
  return html("button", { value: index, onclick }, sectionName(section));
}

function start() {
  const { title, version, omitted } = report.about;
  const byGpu = groupBy(report.sections.entries(), ([, section]) => describeGpu(section));
  for (const entries of byGpu.values()) {
    const gpu = byGpu.size > 1 && html("span", {}, entries[0][1].gpu);
    tabs.append(html("div", {}, gpu, entries.map(makeTab)));
  }
  const omission = omitted ? ` ${counted(omitted, "bucket")} did not fit on this page.` : "";
  document.title = `${title} · segtune`;
  document.body.append(
    html("header", {}, html("strong", {}, "segtune"), tabs, html("code", {}, title)),
    content,
    html("footer", {}, `Written by segtune ${version}.${omission}`),
  );
  const [section, bucket] = location.hash.slice(1).split("-").map(Number);
  if (report.sections.length) showSection(report.sections[section] ? section : 0, bucket);
  else content.append(card("Nothing is tuned yet", "This cache holds no winner and no trial."));
}

start();
