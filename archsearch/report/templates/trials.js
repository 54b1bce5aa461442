// Shows a trial below the plots of the search. Values are set with textContent, so they are never parsed as HTML.
function showTrial(number) {
  const row = trials.rows[number];
  if (!row) return;
  const [family, samples, score, latencyMs, upperMs, parameters, macs, options] = row;
  const panel = document.getElementById("trial");
  panel.querySelector("h4").textContent = `Trial ${number}: ${family}`;
  panel.querySelector("p").textContent =
    (samples === null
      ? `Shared-weight ranking score ${(100 * score).toFixed(1)}, which is not its accuracy. `
      : `Validation mAP50-95 ${(100 * score).toFixed(1)} after fine-tuning on ${samples.toLocaleString("en")} samples. `) +
    `Predicted ${latencyMs.toFixed(1)} ms (upper bound ${upperMs.toFixed(1)}), ` +
    `${(macs / 1e9).toFixed(2)} GMAC, ${parameters.toLocaleString("en")} parameters.`;
  const groups = new Map();
  trials.paths.forEach((path, index) => {
    const [, stage, key] = path.match(/^backbone\.stages\.(\d+)\.(.*)/) || [];
    const name = stage ? `stage ${stage}` : path;
    if (options[index]) groups.set(name, [...(groups.get(name) || []), stage ? `${key} ${options[index]}` : options[index]]);
  });
  const createElement = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const isStage = (name) => name.startsWith("stage ");
  const names = [...groups.keys()];
  panel.querySelector("dl").replaceChildren(
    ...[...names.filter((name) => !isStage(name)), ...names.filter(isStage).sort()].map((name) => {
      const line = createElement("div", "");
      line.append(createElement("dt", name), createElement("dd", groups.get(name).sort().join(", ")));
      return line;
    }),
  );
  panel.querySelector("pre").textContent = `archsearch export ${runDirectory} --trial ${number} --out trial-${number}`;
}

for (const plot of document.querySelectorAll(".trials")) {
  plot.on("plotly_click", (event) => {
    showTrial(event.points[0].customdata);
    document.getElementById("trial").scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}
