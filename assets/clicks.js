if (!window.seldonianClicks) {
  window.seldonianClicks = true;
  // The page may be drawn again between the two clicks of a double-click, and the second would land on what is new.
  document.addEventListener("click", event => {
    if (event.detail > 1 && event.target.closest('[class*="st-key-act-"]')) event.stopImmediatePropagation();
  }, true);
  // The server sets the address's project apart from its page. Neither half may add a step of its own to the browser's
  // history, or Back would seem to do nothing.
  const push = history.pushState.bind(history);
  let opened = -Infinity;
  history.pushState = (state, title, address) => {
    const next = new URL(address, location), samePage = next.pathname === location.pathname;
    const mends = samePage ? !location.search || !next.search : performance.now() - opened < 1000;
    opened = samePage && !mends ? performance.now() : -Infinity;
    return mends ? history.replaceState(state, title, address) : push(state, title, address);
  };
  // A page's link that is opened in a new tab leads to this project.
  document.addEventListener("pointerdown", event => {
    const link = event.target.closest('a[data-testid="stTopNavLink"]');
    if (link) link.search = location.search;
  }, true);
}
