setTimeout(() => {
  document.querySelector("#offer").innerHTML = "<p>Free delivery this week.</p>";
}, 300);
