// The page's side of docs/api.md.
const HEARTBEAT_MS = 200;
const SILENT_MS = 1500;
const client = `page ${Math.random().toString(36).slice(2, 6)}`;
const token = new URLSearchParams(location.search).get("token");
let socket;

export const isMe = (name) => name === client;

export function send(command, values = {}) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ command, client, ...values }));
}

export async function get(path) {
  const response = await fetch(path, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

export function connect({ onMessage, onOffline }) {
  let heardMs = performance.now();
  const open = () => {
    socket = new WebSocket(`ws://${location.host}/ws${location.search}`);
    socket.onmessage = (event) => {
      heardMs = performance.now();
      onMessage(JSON.parse(event.data));
    };
    socket.onclose = () => {
      onOffline();
      setTimeout(open, 1000);
    };
  };
  open();
  setInterval(() => {
    // An operator who no longer sees the robot's state must not seem present.
    if (performance.now() - heardMs > SILENT_MS) onOffline();
    else send("heartbeat");
  }, HEARTBEAT_MS);
}
