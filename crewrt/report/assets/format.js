// Numbers, times and texts as people read them.

const NUMBERS = new Intl.NumberFormat("en");
const MOMENTS = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });

const count = (number) => NUMBERS.format(number);
const several = (number, noun, plural = `${noun}s`) => `${count(number)} ${number === 1 ? noun : plural}`;
const moment = (time) => MOMENTS.format(time * 1000);
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const errorText = ({ type, message }) => (message.startsWith(`${type}: `) ? message : `${type}: ${message}`);

function dollars(cost) {
  if (cost === null) return "–";
  if (cost === 0 || cost >= 1) return `$${cost.toFixed(2)}`;
  return cost < 0.00005 ? "<$0.0001" : `$${cost.toFixed(4)}`;
}

const LONG_UNITS = [
  [86400, "d", 3600, "h"],
  [3600, "h", 60, "min"],
  [60, "min", 1, "s"],
];

function duration(seconds) {
  if (seconds < 0.9995) return `${+(seconds * 1000).toFixed(seconds < 0.01 ? 2 : 0)} ms`;
  if (seconds < 59.95) return `${+seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  const [big, bigName, small, smallName] = LONG_UNITS.find(([size]) => whole >= size);
  const rest = Math.floor((whole % big) / small);
  return `${Math.floor(whole / big)} ${bigName}${rest ? ` ${rest} ${smallName}` : ""}`;
}

const lasted = ({ start, end }) => (start === null || end === null ? "" : duration(Math.max(end - start, 0)));

/** The start of `text`, cut between lines or words if it can be, and never inside a character. */
function head(text, size) {
  if (text.length <= size) return text;
  const start = text.slice(0, size).replace(/[\ud800-\udbff]$/, "");
  const cut = ["\n", " "].map((mark) => start.lastIndexOf(mark) + 1).find((at) => at > size / 2);
  return start.slice(0, cut);
}
