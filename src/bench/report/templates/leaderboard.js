/** The tabs and the switches. `boards` has, for each scope, every board as finished HTML, the usual one first. */
function startLeaderboard(section, boards) {
  const form = section.querySelector("form");
  const scopes = [...section.querySelectorAll(".scope")];
  const tabs = [...section.querySelectorAll(".tabs a")];
  const boardsOf = (scope) => boards[scope.dataset.scope];
  const shown = new Map(scopes.map((scope) => [scope, boardsOf(scope)[0]]));
  let chosen = scopes[0];
  let wishes = []; // the switches that the reader has set, as [name, value], the latest first

  /** The board that grants the latest wishes, and is otherwise most like the usual one. */
  function wishedFor(scope) {
    let left = boardsOf(scope);
    for (const [name, value] of [...wishes, ...Object.entries(left[0]?.choice ?? {})]) {
      const granting = left.filter((board) => board.choice[name] === value);
      if (granting.length) left = granting;
    }
    return left[0];
  }

  function show() {
    scopes.forEach((scope, index) => {
      const board = wishedFor(scope);
      if (board !== shown.get(scope)) {
        shown.set(scope, board);
        scope.querySelector(".board").innerHTML = board.html;
        makeSortable(scope);
        tabs[index].querySelector("b").textContent = board.leader;
        tabs[index].querySelector("small").textContent = board.certainty;
      }
      scope.classList.toggle("chosen", scope === chosen);
      tabs[index].setAttribute("aria-current", scope === chosen);
    });
    for (const input of form.querySelectorAll("input")) {
      input.disabled = !boardsOf(chosen).some((board) => board.choice[input.name] === input.value);
      input.checked = shown.get(chosen)?.choice[input.name] === input.value;
    }
  }

  function showAndAnnounce() {
    show();
    section.querySelector("[role=status]").textContent = chosen.querySelector(".answer").textContent;
  }

  form.addEventListener("change", ({ target: { name, value } }) => {
    wishes = [[name, value], ...wishes.filter(([other]) => other !== name)];
    showAndAnnounce();
  });
  tabs.forEach((tab, index) => {
    if (tab.hash === location.hash) chosen = scopes[index];
    tab.addEventListener("click", (event) => {
      event.preventDefault();
      chosen = scopes[index];
      showAndAnnounce();
    });
  });
  // A model's row and its dot in the plot of time light up together.
  for (const type of ["pointerover", "focusin"]) {
    section.addEventListener(type, ({ target }) => {
      const model = target.closest("[data-model]")?.dataset.model;
      for (const own of chosen.querySelectorAll("[data-model]")) own.classList.toggle("lit", own.dataset.model === model);
    });
  }
  show();
}
