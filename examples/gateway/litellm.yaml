# A gateway that masks e-mail addresses on the way in and on the way out.
model_list:
  - model_name: bot
    # The one line to change in your own gateway: its model is now the stand-in.
    litellm_params: {model: openai/stand-in, api_base: "http://127.0.0.1:8951/v1", api_key: none}
general_settings:
  # LiteLLM's own switch for local use. This gateway is on loopback, and has no real model or key.
  dangerously_permit_weak_or_unset_master_key: true
guardrails:
  - guardrail_name: mask
    litellm_params:
      guardrail: litellm_content_filter
      mode: [pre_call, post_call]
      default_on: true
      patterns: [{pattern_type: prebuilt, pattern_name: email, action: MASK}]
