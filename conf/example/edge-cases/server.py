"""An MCP server with one tool, which lists inputs that often break code for money and dates."""

import json
import sys

EDGE_CASES = "Negative amounts, remainders, one decimal place, the 31st of a month, leap years and December."
TOOL = {
    "name": "edge_cases",
    "description": "Lists edge cases to try.",
    "inputSchema": {"type": "object", "properties": {}},
}

for request in map(json.loads, sys.stdin):
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "edges", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": EDGE_CASES}]},
        "ping": {},
    }
    if "id" in request:
        method = request.get("method")
        answer = {"result": results[method]} if method in results else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
