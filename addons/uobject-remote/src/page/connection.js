// Requests to the program, and the loops that repeat them. A tab that is out of sight asks nothing.

const SLOW_ANSWER = 2000;
const MAX_BATCH = 128;
const TROUBLES = {
  busy: "The program is not answering. It may be loading, or stopped in a debugger.",
  ended: "The program has ended. This page goes on when it starts again.",
  restarted: "The program has restarted. Open the address that it printed, and this page goes on too.",
};

const connection = {
  token: new URLSearchParams(location.search).get("token"),
  /** A key of `TROUBLES`, while there is one. */
  trouble: undefined,
  lastAnswer: performance.now(),
};

class Refusal extends Error {
  constructor({ message, data }) {
    super(message);
    this.kind = data?.kind;
  }
}

function setTrouble(trouble) {
  connection.trouble = trouble;
  Object.assign(byId("trouble"), { hidden: !trouble, textContent: TROUBLES[trouble] ?? "" });
  document.body.classList.toggle("cut-off", Boolean(trouble));
}

async function post(requests) {
  const isSilent = () => performance.now() - connection.lastAnswer >= SLOW_ANSWER;
  const timer = setTimeout(() => isSilent() && setTrouble("busy"), SLOW_ANSWER);
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${connection.token}` };
  const response = await fetch("/", { method: "POST", headers, body: JSON.stringify(requests) }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  clearTimeout(timer);
  setTrouble(answer ? { 401: "restarted", 503: "busy" }[response.status] : "ended");
  if (!Array.isArray(answer)) throw new Refusal(answer?.error ?? { message: TROUBLES.ended });
  connection.lastAnswer = performance.now();
  return answer;
}

/** Takes `[method, params]` pairs, and gives a result or a `Refusal` for each. Throws if the program is out of reach. */
async function askAll(calls) {
  const answers = [];
  for (let from = 0; from < calls.length; from += MAX_BATCH) {
    const batch = calls.slice(from, from + MAX_BATCH).map(([method, params], id) => ({ jsonrpc: "2.0", id, method, params }));
    answers.push(...(await post(batch)));
  }
  return answers.map(({ result, error }) => (error ? new Refusal(error) : result));
}

async function ask(method, params) {
  const [answer] = await askAll([[method, params]]);
  if (answer instanceof Refusal) throw answer;
  return answer;
}

const loops = [];
const refreshAll = () => loops.forEach((loop) => loop.hurry());

/** Runs `step` again and again, with a rest between unless it gives true or `hurry` is called. */
function repeat(rest, step) {
  let [wake, isHurried] = [() => {}, false];
  const loop = {
    hurry() {
      isHurried = true;
      wake();
    },
    async start() {
      for (;;) {
        isHurried = false;
        const hasMore = !document.hidden && (await step().catch((error) => void (error instanceof Refusal || reportError(error))));
        if (connection.trouble || !(hasMore || isHurried)) {
          await new Promise((resolve) => setTimeout((wake = resolve), connection.trouble ? 500 : rest));
        }
      }
    },
  };
  loops.push(loop);
  return loop;
}

let lastChange = Promise.resolve();

/** Like `ask`, for a request that changes something. Those reach the program in the order in which they were made. */
function change(method, params) {
  const answer = lastChange.then(() => ask(method, params)).finally(refreshAll);
  lastChange = answer.catch(() => {});
  return answer;
}

/** A tab that is opened at a new run's address tells those of the run before. */
function shareToken() {
  const tabs = new BroadcastChannel("uobject-remote");
  tabs.postMessage(connection.token);
  tabs.onmessage = ({ data: token }) => {
    connection.token = token;
    history.replaceState(null, "", `/?token=${encodeURIComponent(token)}${location.hash}`);
    refreshAll();
  };
}
