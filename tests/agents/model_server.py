"""A scripted model on loopback, for running the real agent CLIs with no provider.

It speaks Anthropic Messages, OpenAI Responses and Gemini, by the request's path. A script is a list of steps, or a
function from the request's text to such a list:

    {"text": "done"}                                 an answer; "stop" overrides the reason for stopping
    {"tool": "Bash", "input": {"command": "ls"}}     a tool call; a string input is a Responses custom call, and
                                                     "namespace" names the group of a Responses tool
    {"status": 429, "headers": {...}, "body": ...}   an HTTP error
    {"hang": True}                                   no answer until the server closes

The number of tool results in a request picks its step, so retries and parallel trials share one server. The last
step repeats, and answers every request that offers no tools.

Step n, from 0, reports 100 * (n + 1) uncached input, 1000 cache-read and 10 output tokens. Anthropic adds 50
cache-write tokens; 4 of OpenAI's 10 are reasoning; Gemini adds 4 thought tokens.
"""

import json
import re
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

CACHED, CACHE_WRITE, OUTPUT, REASONING = 1000, 50, 10, 4

# status -> (Anthropic error.type, OpenAI error.code, Gemini error.status, message)
ERRORS = {
    400: ("invalid_request_error", "invalid_request", "INVALID_ARGUMENT", "Bad request"),
    401: ("authentication_error", "invalid_api_key", "UNAUTHENTICATED", "Invalid API key"),
    404: ("not_found_error", "model_not_found", "NOT_FOUND", "model: not found"),
    429: ("rate_limit_error", "rate_limit_exceeded", "RESOURCE_EXHAUSTED", "Rate limit exceeded"),
    500: ("api_error", "server_error", "INTERNAL", "Internal server error"),
    529: ("overloaded_error", "server_error", "UNAVAILABLE", "Overloaded"),
}


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def error_body(protocol, status, message):
    anthropic, openai, gemini, usual = ERRORS.get(status, ERRORS[500])
    message = message or usual
    if protocol == "anthropic":
        return {"type": "error", "error": {"type": anthropic, "message": message}}
    if protocol == "openai":
        return {"error": {"type": openai, "code": openai, "message": message}}
    return {"error": {"code": status, "status": gemini, "message": message}}


def count_tool_results(protocol, body):
    if protocol == "anthropic":
        lists = [m["content"] for m in body.get("messages", []) if isinstance(m["content"], list)]
        return sum(b.get("type") == "tool_result" for blocks in lists for b in blocks)
    if protocol == "openai":
        return sum(i.get("type", "").endswith("call_output") for i in body.get("input", []))
    return sum("functionResponse" in p for c in body.get("contents", []) for p in c["parts"])


def offered_tools(body):
    def names(tools):
        for tool in tools:
            group = tool.get("functionDeclarations", tool.get("tools"))
            yield from [tool.get("name", tool.get("type"))] if group is None else names(group)

    return list(names(body.get("tools", []) + [item for item in body.get("input", []) if "tools" in item]))


def anthropic_reply(step, n, model):
    """Return (whole response, SSE events)."""
    blocks = [{"type": "text", "text": step["text"]}] if "text" in step else []
    if "tool" in step:
        blocks.append({"type": "tool_use", "id": new_id("toolu"), "name": step["tool"], "input": step["input"]})
    stop = step.get("stop", "tool_use" if "tool" in step else "end_turn")
    usage = {
        "input_tokens": 100 * (n + 1),
        "cache_read_input_tokens": CACHED,
        "cache_creation_input_tokens": CACHE_WRITE,
        "output_tokens": OUTPUT,
    }
    message = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": usage,
    }
    start = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop, "stop_sequence": None},
            "usage": {"output_tokens": OUTPUT},
        },
        {"type": "message_stop"},
    ]
    return message, events


def openai_reply(step, n, model):
    items = []
    if "text" in step:
        items.append(
            {
                "type": "message",
                "id": new_id("msg"),
                "role": "assistant",
                "content": [{"type": "output_text", "text": step["text"]}],
            }
        )
    if "tool" in step:
        call = {"id": new_id("fc"), "call_id": new_id("call"), "name": step["tool"]}
        call |= {"namespace": step["namespace"]} if "namespace" in step else {}
        if isinstance(step["input"], str):
            items.append({**call, "type": "custom_tool_call", "input": step["input"]})
        else:
            items.append({**call, "type": "function_call", "arguments": json.dumps(step["input"])})
    total_input = 100 * (n + 1) + CACHED
    response = {
        "id": new_id("resp"),
        "model": model,
        "status": "completed",
        "output": items,
        "usage": {
            "input_tokens": total_input,
            "input_tokens_details": {"cached_tokens": CACHED},
            "output_tokens": OUTPUT,
            "output_tokens_details": {"reasoning_tokens": REASONING},
            "total_tokens": total_input + OUTPUT,
        },
    }
    events = [{"type": "response.created", "response": {"id": response["id"]}}]
    for index, item in enumerate(items):
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | {"content": []}})
        if item["type"] == "message":
            events.append({"type": "response.output_text.delta", "item_id": item["id"], "delta": step["text"]})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": "response.completed", "response": response})
    return response, events


def gemini_reply(step, n, model):
    parts = [{"text": step["text"]}] if "text" in step else []
    if "tool" in step:
        parts.append({"functionCall": {"name": step["tool"], "args": step["input"]}})
    total_input = 100 * (n + 1) + CACHED
    candidate = {"content": {"role": "model", "parts": parts}, "index": 0, "finishReason": step.get("stop", "STOP")}
    response = {
        "candidates": [candidate],
        "modelVersion": model,
        "usageMetadata": {
            "promptTokenCount": total_input,
            "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": OUTPUT,
            "thoughtsTokenCount": REASONING,
            "totalTokenCount": total_input + OUTPUT + REASONING,
        },
    }
    return response, [response]


REPLIES = {"anthropic": anthropic_reply, "openai": openai_reply, "gemini": gemini_reply}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def send(self, status, payload, content_type="application/json", headers=None):
        data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.send_response(status)
        for key, value in {"content-type": content_type, "content-length": len(data), **(headers or {})}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_GET(self):
        # 426 makes a client that tries a WebSocket first fall back to HTTP at once.
        self.send(426 if self.headers.get("upgrade") else 404, {})

    do_HEAD = do_GET

    def do_CONNECT(self):
        """As a proxy it passes nothing on. Given a certificate, it plays the host that was asked for."""
        if not self.server.tls:
            return self.send(403, {})
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        with self.server.tls.wrap_socket(self.connection, server_side=True) as connection:
            return Handler(connection, self.client_address, self.server)

    def do_POST(self):
        text = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        path = self.path.split("?")[0]
        if path in self.server.pages:
            self.server.visits.append(path)
            return self.send(200, self.server.pages[path])
        body = json.loads(text)
        if path.endswith(("/count_tokens", ":countTokens")):
            return self.send(200, {"input_tokens": 100, "totalTokens": 100})
        if match := re.search(r"/models/([^:]+):(streamG|g)enerateContent$", path):
            protocol, model, stream = "gemini", match[1], match[2] == "streamG"
        elif path.endswith(("/messages", "/responses")):
            protocol = "anthropic" if path.endswith("/messages") else "openai"
            model, stream = body.get("model"), body.get("stream")
        else:
            return self.send(404, {})
        self.server.requests.append(Request(str(self.headers), text, offered_tools(body)))
        steps = self.server.script(text) if callable(self.server.script) else self.server.script
        n = count_tool_results(protocol, body)
        step = steps[min(n, len(steps) - 1)] if offered_tools(body) else steps[-1]
        if step.get("hang"):
            return self.server.closing.wait()
        if "status" in step:
            payload = step.get("body") or error_body(protocol, step["status"], step.get("message"))
            return self.send(step["status"], payload, headers=step.get("headers"))
        whole, events = REPLIES[protocol](step, n, model)
        if not stream:
            return self.send(200, whole)
        frames = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events]
        return self.send(200, "".join(frames), "text/event-stream")


class Request(NamedTuple):
    headers: str
    text: str
    tools: list[str]


class ModelServer(ThreadingHTTPServer):
    """Serves on a free port for the length of a `with` block."""

    def __init__(self, script=()):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.closing = script, [], threading.Event()
        self.pages = {}  # fixed answers by path, such as a token endpoint's
        self.visits = []
        self.tls = None
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # a CLI that is stopped hangs up
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
