// Holds the page back, so that nobody sees it half drawn.
const shown = Date.now() + 1200;
while (Date.now() < shown);
