const $ = (id) => document.getElementById(id);
let shownSeq = null;

async function get(path) {
  const response = await fetch(`api/v1/${path}`, { signal: AbortSignal.timeout(2000) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function show(result) {
  // The pictures load first, so that a verdict never stands beside another part's picture.
  const pictures = await Promise.all(["color", "overlay"].map(async (kind) => {
    const image = $(kind).cloneNode();
    image.src = `api/v1/results/${result.seq}/${kind}.jpg`;
    image.hidden = await image.decode().then(() => false, () => true);
    return image;
  }));
  for (const image of pictures) $(image.id).replaceWith(image);
  $("verdict").className = $("word").textContent = result.verdict;
  $("label").textContent = result.label;
  $("reason").textContent = `Part ${result.seq}: ${result.reason}`;
  $("measurements").replaceChildren(...Object.entries(result.measurements).map(([name, value]) => {
    const [pair, term, number] = ["div", "dt", "dd"].map((tag) => document.createElement(tag));
    term.textContent = name;
    number.textContent = value.toFixed(1);
    pair.append(term, number);
    return pair;
  }));
  shownSeq = result.seq;
}

for (;;) {
  let faults = ["No connection to the station"];
  try {
    const status = await get("status");
    for (const key of ["name", "origin", "state"]) $(key).textContent = status[key];
    if (status.latest_seq && status.latest_seq !== shownSeq) await show(await get(`results/${status.latest_seq}`));
    faults = status.faults;
    document.body.className = "";
  } catch {
    document.body.className = "stale";
  }
  $("fault").textContent = faults.join("; ");
  $("fault").hidden = !faults.length;
  await new Promise((resolve) => setTimeout(resolve, 300));
}
