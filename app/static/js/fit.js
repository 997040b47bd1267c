// Fit the network to a file, or test its promises against one, and follow the work.

import { get, upload } from "./api.js";
import { CHANCE, Chart, clearCharts } from "./charts.js";
import { byId, count, element, fact, facts, hint, percent, randomId, table } from "./dom.js";
import { networkIfOpen, openNetwork } from "./networks.js";
import { onPress, say } from "./outcome.js";
import { fields, setField, tableOptions, view } from "./query.js";

const STAGES = { reading: "Reading", matching: "Matching pings to roads", fitting: "Fitting", testing: "Testing journeys" };
const MODELS = {
  network: { label: "This network", colour: "#0b6e6e", isMain: true },
  independent: { label: "Independent roads", colour: "#7a5bc7" },
  mean: { label: "Mean times", colour: "#c98a00" },
};
const [POLL_MS, TOLD_CONFIDENCES, JUDGED_AT] = [400, [0.5, 0.8, 0.9, 0.95], 0.95];
const backtests = new Map();

export const fit = { ends: [], show: showReports };

function showReports(network) {
  const [fitted, tested] = [network.fit, backtests.get(network.id)];
  clearCharts();
  if (tested) return showBacktest(tested);
  if (!fitted)
    return say(
      "Learn the times from your own data",
      hint("A fit makes a new version of this network, and keeps the old one. A test tells how often its promises were kept."),
    );
  const days =
    fitted.first_day &&
    hint(
      fitted.days > 1
        ? `${count(fitted.days)} days, from ${fitted.first_day} to ${fitted.last_day}`
        : `One day, ${fitted.first_day}`,
    );
  const inferred =
    fitted.inferred_edges > 0 && fact(`${count(fitted.inferred_edges)} more learned from similar and nearby roads.`);
  const next = fact("To test its promises, choose a file from other days. Usual week shows what was learned.");
  return say(
    `${count(fitted.fitted_edges)} of ${count(network.edge_count, "road segment")} are fitted`,
    days,
    facts(inferred, ...aboutRows(fitted), next),
    ...faults(fitted),
  );
}

function showBacktest(report) {
  const met = (score, confidence) => score.promises.find((promise) => promise.confidence === confidence);
  const [own] = report.scores;
  const judged = met(own, JUDGED_AT);
  const interval = `The true share is likely ${percent(judged.met_low)} to ${percent(judged.met_high)}.`;
  const rows = report.scores.map((score) => [
    MODELS[score.model].label,
    ...TOLD_CONFIDENCES.map((confidence) => percent(met(score, confidence).met)),
  ]);
  say(
    `A ${percent(JUDGED_AT)} promise was kept on ${percent(judged.met)} of journeys`,
    hint(
      `${count(report.journeys, "journey")} on ${count(report.days, "day")}. ${report.days > 1 ? interval : "Other days may differ."}`,
    ),
    table(["Promised", ...TOLD_CONFIDENCES.map(percent)], rows),
    facts(...aboutRows(report)),
    ...faults(report),
  );
  const times = own.promises.map((promise) => promise.confidence);
  const lines = report.scores.map((score) => ({ ...MODELS[score.model], values: score.promises.map((promise) => promise.met) }));
  const exact = { label: "As promised", colour: "#8a9497", dash: [4, 4], values: times };
  new Chart("Promises kept, by the certainty promised", { text: percent }).draw({
    times,
    lines: [...lines, exact],
    unit: CHANCE,
    caption: "",
  });
}

function aboutRows({ rows, matched, unmatched, rejected, notes }) {
  const others = [
    unmatched && `${count(unmatched)} were on no road of the network`,
    rejected && `${count(rejected)} could not be used`,
  ];
  const used = fact(`${[`${count(matched)} of ${count(rows, "row")} were used`, ...others.filter(Boolean)].join("; ")}.`);
  return [used, ...notes.map((note) => fact(note, "note"))];
}

function faults({ unmatched_examples, rejected_examples }) {
  const rows = [...unmatched_examples, ...rejected_examples].map(({ line, reason }) => [`${line}`, reason]);
  return rows.length
    ? [element("details", {}, element("summary", {}, "Some rows that were left out"), table(["Line", "Why"], rows))]
    : [];
}

/** Sends the chosen files, and tells how far the service has got with them. */
async function followed(network, task) {
  const file = [...byId("observations").files];
  if (!file.length) throw new Error("Choose a file of pings or observations first.");
  const id = randomId();
  let isDone = false;
  const follow = async () => {
    const { stage, share } = await get(`progress/${id}`).catch(() => ({}));
    if (isDone) return;
    if (stage in STAGES)
      byId("status").replaceChildren(`${STAGES[stage]}…`, element("progress", { value: share, ariaLabel: STAGES[stage] }));
    setTimeout(follow, POLL_MS);
  };
  follow();
  try {
    return await upload(`networks/${network.id}/${task}?progress_id=${id}`, { file, ...tableOptions() });
  } finally {
    isDone = true;
  }
}

async function fitNetwork() {
  const { id } = await followed(openNetwork(), "fit");
  byId("observations").value = "";
  fields.network.append(new Option("", id));
  setField(fields.network, id, { isSameMap: true });
}

async function testNetwork() {
  const network = openNetwork();
  backtests.set(network.id, await followed(network, "backtest"));
  if (view() === "fit" && networkIfOpen()?.id === network.id) showReports(network);
}

onPress("fit", fitNetwork, "Sending the file…");
onPress("backtest", testNetwork, "Sending the file…");
