package openai

import "speedwave/hub/proxy/internal/format"

// Members is the table of both APIs' members, from the types of npm's openai 7.82, and what compatible servers add. It
// leaves out numbers and booleans, and text that only a request has: all of no sort is masked.
var Members = format.NewMembers(map[format.Sort]string{
	format.Parts: `
		input output messages content summary annotations url_citation results outputs action sources caller environment
		image_url input_audio file input_image_mask audio prediction prompt container
		tools functions function custom tool_choice tool_calls function_call
		text format response_format json_schema reasoning context_management
		response item part annotation choices message delta error
		audio_url video_url reasoning_details extra_content google`,

	format.Text: `
		text content output output_text refusal transcript instructions metadata user messages.name message
		title url query queries pattern snippet caption filename code logs stdout stderr revised_prompt
		reasoning reasoning_content`,

	format.Name: `
		type object role model id call_id tool_call_id item_id caller_id container_id approval_request_id file_id
		skill_id connector_id container name namespace server_label tool_choice function_call allowed_tools
		allowed_callers status phase execution finish_reason detail format syntax effort reasoning_effort summary
		verbosity include modalities voice service_tier truncation prompt_cache_retention search_context_size`,

	format.Opaque: `
		encrypted_content fingerprint
		signature thought_signature reasoning.encrypted.data`,

	format.Schema: `parameters schema input_schema output_schema`,
	format.Input:  `arguments custom_tool_call.input custom.input`,

	format.Media: `
		input_image.image_url computer_screenshot.image_url image_url.url input_file.file_data file.file_data
		input_audio.data input_audio.audio_url image_generation_call.result
		audio_url.url video_url.url`,

	format.Stored: `
		previous_response_id conversation item_reference.id content_part_buffer_reference.type prompt.id audio.id
		input_file.file_id input_image.file_id input_audio.file_id file.file_id computer_screenshot.file_id
		input_image_mask.file_id file_ids vector_store_ids video_id`,
})
