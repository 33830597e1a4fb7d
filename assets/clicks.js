if (!window.seldonianClicks) {
  window.seldonianClicks = true;
  // The page may be drawn again between the two clicks of a double-click, and the second would land on what is new.
  document.addEventListener("click", event => {
    if (event.detail > 1 && event.target.closest('[class*="st-key-act-"]')) event.stopImmediatePropagation();
  }, true);
  // A change of page drops the project from the address, and the server puts it back. That must not add a step to the
  // browser's history, or Back would lead forward again.
  const push = history.pushState.bind(history);
  history.pushState = (state, title, address) => {
    const mends = new URL(address, location).pathname === location.pathname && !location.search.includes("project=");
    return mends ? history.replaceState(state, title, address) : push(state, title, address);
  };
}
