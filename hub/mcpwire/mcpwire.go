// Package mcpwire is what the hub, the workers and the command line share to speak MCP: the JSON-RPC envelope,
// server-sent events, JSON as Speedwave writes it, and the answer to "was it sent".
//
// It stays below the MCP SDK, which rounds big integers, loses the order of keys and copies a large message many times.
// Of Speedwave it imports only the budget.
package mcpwire
