// The standing notes, each of which can be withdrawn.

import { action } from "../dialog.js";
import { h } from "../dom.js";
import { route } from "../route.js";

export function noteList(study, notes) {
  const item = (text) => {
    const withdraw = async () => {
      await study.post("/withdraw", { text });
      node.remove();
    };
    const fixed = route().at || study.summary.source;
    const node = h("li", text, " ", !fixed && action("Withdraw", withdraw, ".quiet"));
    return node;
  };
  return h("ul", notes.map(item));
}
