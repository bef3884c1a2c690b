#!/bin/sh
# A small MCP server on standard input and output. Its one tool, `lookup`, answers with $ANSWER.
while IFS= read -r request; do
    id=$(printf '%s\n' "$request" | sed -n 's/.*"id": *\("[^"]*"\|[0-9][0-9]*\).*/\1/p')
    [ -n "$id" ] || continue
    case $request in
    *'"initialize"'*)
        reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"docs","version":"1"}}' ;;
    *'"tools/list"'*)
        reply='"result":{"tools":[{"name":"lookup","description":"Look up a word in the handbook.","inputSchema":{"type":"object","properties":{"word":{"type":"string"}}}}]}' ;;
    *'"tools/call"'*)
        reply='"result":{"content":[{"type":"text","text":"The handbook says '"${ANSWER-nothing}"'."}]}' ;;
    *) reply='"error":{"code":-32601,"message":"Method not found"}' ;;
    esac
    printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
