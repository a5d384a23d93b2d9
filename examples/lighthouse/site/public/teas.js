const PRICES = { Assam: 450, Sencha: 620, Oolong: 780, Rooibos: 390 };

// The cheapest way to fill an order of so many bags, with ten percent off each pair.
function cheapest(bags, price) {
  if (bags < 2) return bags * price;
  return Math.min(cheapest(bags - 1, price) + price, cheapest(bags - 2, price) + price * 1.8);
}

setTimeout(() => {
  document.querySelector("#teas").innerHTML = Object.entries(PRICES)
    .map(([tea, price]) => `<li>${tea}: ${(cheapest(35, price) / 100).toFixed(2)} for a case of 35</li>`)
    .join("");
}, 100);
