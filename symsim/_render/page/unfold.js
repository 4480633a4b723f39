// Opens the groups of a view. Their files' boxes and arrows come from the view of everything.

// `opened` are places in `view.boxes`. Each box that stays knows its `place` there.
function unfold(view, whole, opened) {
  const kept = view.boxes.map((box, place) => ({ ...box, place }));
  if (!opened.length) return { ...view, boxes: kept };
  const single = new Map(whole.boxes.map((box) => [box.files[0], box]));
  const boxes = kept.flatMap((box) => (opened.includes(box.place) ? box.files.map((file) => single.get(file) ?? []).flat() : box));
  boxes.sort((a, b) => a.files[0] - b.files[0]);
  const holders = new Map(boxes.flatMap((box, at) => box.files.map((file) => [file, at])));
  const holderOf = (placeInWhole) => holders.get(whole.boxes[placeInWhole]?.files[0]);

  // The layout needs each box after its parent, so a parent that comes later is passed over.
  const parents = boxes.map((box, at) => {
    let above = single.get(box.files[0])?.parent ?? null;
    while (above !== null && !(holderOf(above) < at)) above = whole.boxes[above].parent;
    return holderOf(above) ?? null;
  });

  const arrows = new Map();
  const add = (source, target, look, label) => {
    const key = `${source} ${target} ${look === "crossing"}`;
    if (source >= 0 && target >= 0 && source !== target && !arrows.has(key)) arrows.set(key, [source, target, look, label]);
  };
  const newPlace = (place) => boxes.findIndex((box) => box.place === place);
  for (const [source, target, ...rest] of view.arrows) add(newPlace(source), newPlace(target), ...rest);
  const isNew = (at) => boxes[at] && boxes[at].place === undefined;
  for (const [from, to, look, label] of whole.arrows) {
    const [source, target] = [holderOf(from), holderOf(to)];
    const isInTree = parents[target] === source;
    if ((isNew(source) || isNew(target)) && (isInTree || look !== "again")) add(source, target, isInTree || look !== "needs" ? look : "again", label);
  }
  const legend = (name, looks) => Object.fromEntries(Object.entries({ ...whole[name], ...view[name] }).filter(([look]) => looks.includes(look)));
  return {
    boxes: boxes.map((box, at) => ({ ...box, parent: parents[at] })),
    arrows: [...arrows.values()],
    boxLegend: legend("boxLegend", boxes.map((box) => box.look)),
    arrowLegend: legend("arrowLegend", [...arrows.values()].map((arrow) => arrow[2])),
  };
}
