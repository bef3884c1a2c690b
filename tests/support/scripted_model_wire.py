"""How each provider spells a streamed reply. Every reply counts the same tokens, in its provider's way."""

import json
from collections.abc import Callable
from dataclasses import dataclass

INPUT, CACHED, OUTPUT, REASONING = 1000, 400, 50, 20
"""For each reply. Input includes the cached tokens, and output the reasoning."""


@dataclass
class Dialect:
    result_marker: str
    """Occurs in a request once for each tool result."""
    reply: Callable


@dataclass
class ToolCall:
    """A step of a script that calls one of the CLI's own tools. Any other step is a shell command."""

    name: str
    arguments: dict
    namespace: str | None = None
    """Codex groups some tools, such as an MCP server's."""


def _tool_call(step, shell, key="command", **more):
    return step if isinstance(step, ToolCall) else ToolCall(shell, {key: step, **more})


def server_sent(event):
    if event == "[DONE]":
        return "data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _responses(body, call=None, text=None):
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    elif any(tool.get("name") == "bash" for tool in body.get("tools", ())):  # OpenCode
        tool = _tool_call(call[1], "bash", description="Scripted")
        item = {"call_id": call[0], **_responses_call(body, tool)}
    else:
        item = {"call_id": call[0], **_responses_call(body, _tool_call(call[1], "exec_command", "cmd"))}
    usage = {
        "input_tokens": INPUT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "output_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": INPUT + OUTPUT,
    }
    item |= {"id": f"item_{len(body['input'])}", "status": "completed"}
    place = {"output_index": 0, "item_id": item["id"]}
    return [
        {"type": "response.output_item.added", "item": item, **place},
        *([] if call else [{"type": "response.output_text.delta", "delta": text, **place}]),
        {"type": "response.output_item.done", "item": item, **place},
        {"type": "response.completed", "response": {"id": "response", "usage": usage}},
    ]


def _responses_call(body, tool):
    arguments = json.dumps(tool.arguments)
    if "tools" in body:
        grouped = {"namespace": tool.namespace} if tool.namespace else {}
        return {"type": "function_call", "name": tool.name, "arguments": arguments, **grouped}
    # Codex's own models reach their tools through JavaScript.
    name = "__".join(filter(None, (tool.namespace, tool.name)))
    return {"type": "custom_tool_call", "name": "exec", "input": f"text(await tools.{name}({arguments}))"}


def _messages(body, call=None, text=None):
    if call:
        tool = _tool_call(call[1], "Bash")
        block = {"type": "tool_use", "id": call[0], "name": tool.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": 1}
    name = f"message_{len(body['messages'])}"
    message = {"id": name, "role": "assistant", "model": body["model"], "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": {"type": "message", **message}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    ]


def _gemini(body, call=None, text=None):
    tool = call and _tool_call(call[1], "run_shell_command")
    part = {"functionCall": {"name": tool.name, "args": tool.arguments}} if tool else {"text": text}
    usage = {
        "promptTokenCount": INPUT,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT - REASONING,
        "thoughtsTokenCount": REASONING,
        "totalTokenCount": INPUT + OUTPUT,
    }
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}}]},
        {
            "candidates": [{"content": {"role": "model", "parts": []}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        },
    ]


def _code_assist(body, call=None, text=None):
    """Gemini on a login."""
    return [{"response": event} for event in _gemini(body, call, text)]


def _chat(body, call=None, text=None):
    delta = {"role": "assistant", "content": text}
    if call:
        tool = _tool_call(call[1], "bash", description="Scripted")
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": call[0], "type": "function", "function": function}]
    usage = {
        "prompt_tokens": INPUT,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
        "completion_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": INPUT + OUTPUT,
    }
    chunk = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    return [
        {**chunk, "choices": [{"index": 0, "delta": delta}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]},
        {**chunk, "choices": [], "usage": usage},
        "[DONE]",
    ]


def whole_chat(chunks):
    """The same reply, for a client that does not stream."""
    first, last, counts, _ = chunks
    choice = {**last["choices"][0], "message": first["choices"][0]["delta"]}
    return {**counts, "object": "chat.completion", "choices": [choice]}


_DIALECTS = {
    "/responses": Dialect('_call_output", "', _responses),
    "/v1/messages": Dialect('"type": "tool_result"', _messages),
    "v1internal:streamGenerateContent": Dialect('"functionResponse": ', _code_assist),
    ":streamGenerateContent": Dialect('"functionResponse": ', _gemini),
    "/chat/completions": Dialect('"role": "tool"', _chat),
}


def dialect_of(path):
    return next((dialect for end, dialect in _DIALECTS.items() if path.partition("?")[0].endswith(end)), None)
