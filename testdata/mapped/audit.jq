# One audit record is a request, or a call together with its result.
{ts: .at, run_id: .case} + if .asked then
  {kind: "user", content: .asked}
else
  {kind: "tool_call", tool: .action, args: .with},
  {kind: "tool_result", tool: .action, content: .got}
end
