package anthropic

import "speedwave/hub/proxy/internal/format"

// members is the table of the API's members, from the types of @anthropic-ai/sdk 1.25, beta included. It leaves out
// numbers and booleans, and text that only a request has, such as a tool's description: all of no sort is masked.
var members = format.NewMembers(map[format.Sort]string{
	format.Parts: `
		system messages content source citations citation tabs state_changes transformations cache_control caller
		tools tool_choice tool definition tool_changes tool_references mcp_servers tool_configuration default_config
		caching user_location url_sources client_tool_results server_tool_results user_input
		thinking block_binding output_config output_format format task_budget container skills thread diagnostics
		context_management edits keep trigger clear_at_least compaction billing_policy resumption
		fallback_credit_token fallbacks from to
		message content_block delta incomplete_content stop_details`,

	format.Text: `
		text content text.data stdout stderr lines error_message title url source context cited_text document_title
		explanation stop_sequence`,

	format.Name: `
		type role model id tool_use_id tool_id file_id skill_id tab_id download_id previous_message_id container
		user_profile_id workspace_id
		name tool_name toolset_name server_name mcp_server_name allowed_tools exclude_tools clear_tool_inputs
		allowed_callers allowed_domains blocked_domains
		media_type file_type error_code stop_reason status ttl effort speed service_tier inference_geo display mode
		prefix_mismatch_behavior clear_at bill_to keep fallbacks response_inclusion oversized_image version country timezone
		retrieved_at betas`,

	format.Opaque: `
		signature encrypted_content encrypted_index encrypted_stdout fallback_credit_token fallback_credit_token.token
		resumption.token`,

	format.Schema: `input_schema schema configs`,
	format.Input:  `input input_examples partial_json`,
})

// isSigned reports whether the provider rejects a block unless all of it comes back unchanged. It may hold aliases, and
// whatever the model made up.
func isSigned(block *format.Node) bool {
	kind := block.Text("type")
	return (kind == "thinking" || kind == "compaction") && block.Text("signature") != "" || kind == "redacted_thinking"
}
