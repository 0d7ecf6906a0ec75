// The page's side of docs/api.md.
const FRESH_S = 0.6;
const CLOCK_SAMPLES = 50;
const client = `page ${Math.random().toString(36).slice(2, 6)}`;
const offsets = [];
let socket, seenS;

export const isMe = (name) => name === client;
export const isConnected = () => socket.readyState === WebSocket.OPEN;
export const withToken = (path) => path + (path.includes("?") ? location.search.replace("?", "&") : location.search);

// How old the newest status is, taking the quickest of the recent ones to have come at once.
export const ageS = () => performance.now() / 1000 - Math.min(...offsets) - seenS;
export const isLive = () => isConnected() && offsets.length > 0 && ageS() < FRESH_S;

export function send(command, values = {}) {
  if (isConnected()) socket.send(JSON.stringify({ command, client, seen_s: seenS, ...values }));
}

export async function get(path) {
  const response = await fetch(withToken(path));
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

export function hangUp() {
  socket.onclose = null;
  socket.close();
}

export function connect(onMessage, onClose) {
  socket = new WebSocket(withToken(`ws://${location.host}/ws`));
  socket.onopen = () => (offsets.length = 0);
  socket.onmessage = (event) => {
    const message = JSON.parse(event.data);
    if (message.status) {
      seenS = message.status.clock_s;
      if (offsets.push(performance.now() / 1000 - seenS) > CLOCK_SAMPLES) offsets.shift();
      // An answer to each status, so an operator is present only while seeing the robot.
      send(document.hidden ? "away" : "heartbeat");
    }
    onMessage(message);
  };
  socket.onclose = () => {
    onClose();
    setTimeout(connect, 1000, onMessage, onClose);
  };
}
