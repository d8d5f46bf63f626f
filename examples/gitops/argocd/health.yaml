# Health checks for flint-operator's kinds. ApprovalPolicy has no status, and needs none.
#
#   kubectl -n argocd patch configmap argocd-cm --patch-file health.yaml
data:
  resource.customizations.health.flint-operator.dev_ApprovalRequest: &health |
    local status = obj.status or {}
    if (status.observedGeneration or -1) < obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for flint-operator to see the latest change" }
    end
    if obj.spec.suspend then
      return { status = "Suspended", message = "Nothing is sent to the daemon" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function is(kind, value)
      return conditions[kind] ~= nil and conditions[kind].status == value
    end

    if is("Stalled", "True") then
      return { status = "Degraded", message = conditions.Stalled.message }
    end
    if is("Reconciling", "True") then
      return { status = "Progressing", message = conditions.Reconciling.message }
    end
    if is("Ready", "True") then
      return { status = "Healthy", message = conditions.Ready.message }
    end
    if is("Ready", "False") and obj.kind == "FlintDaemon" then
      return { status = "Degraded", message = conditions.Ready.message }
    end
    -- A request or a binding that waits for a vote is not broken.
    return { status = "Progressing", message = (conditions.Ready or {}).message }
  resource.customizations.health.flint-operator.dev_FlintDaemon: *health
  resource.customizations.health.flint-operator.dev_ToolBinding: *health
