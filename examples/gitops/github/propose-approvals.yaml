# Opens one pull request for each pending request. Merging it approves.
#
# Secrets:
#   KUBECONFIG  a kubeconfig whose user is bound to flint-viewer, and to nothing that can vote
#   BOT_TOKEN   a token that may push and open pull requests here. A pull request
#               made with GITHUB_TOKEN would not start the verify workflow by itself.
name: Propose approvals

on:
  schedule:
    - cron: "*/10 * * * *"
  workflow_dispatch:

permissions: {}

concurrency: propose-approvals

jobs:
  propose:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          token: ${{ secrets.BOT_TOKEN }}
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Install the plugin
        # Pin the release that your cluster runs.
        run: go install github.com/flint-operator/flint-operator/cmd/kubectl-flint@latest
      - name: Log in to the cluster
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
        run: |
          printf '%s\n' "$CONTENT" >"$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
      - name: Open pull requests
        env:
          GH_TOKEN: ${{ secrets.BOT_TOKEN }}
          NAMESPACE: agents
        run: |
          git config user.name "approvals bot"
          git config user.email "approvals@example.com"
          base=$(git rev-parse HEAD)
          pending=$(kubectl flint list -n "$NAMESPACE" --pending -o name)
          opened=0
          for request in $pending; do
            # A name stands for one version, so a pull request never changes under its
            # reviewer, and one that was closed is not opened again.
            name=${request#*/}
            branch=approve/$NAMESPACE/$name
            known=$(gh pr list --head "$branch" --state all --json number --jq length)
            if [ "$known" != 0 ]; then continue; fi

            git switch --quiet --force-create "$branch" "$base"
            kubectl flint export -n "$NAMESPACE" "$name" --approve --dir approvals || continue
            git add approvals
            if git diff --cached --quiet; then continue; fi
            git commit --quiet --message "Approve $name"
            git push --quiet --force origin "$branch"

            # Indented, an agent's text is a code block: no links, images or mentions.
            kubectl flint show -n "$NAMESPACE" "$name" | sed 's/^/    /' | head -c 60000 >"$RUNNER_TEMP/body"
            gh pr create --head "$branch" --title "Approve $name" --body-file "$RUNNER_TEMP/body"

            # An agent in a loop must not bury the reviewers.
            opened=$((opened + 1))
            if [ "$opened" -ge 10 ]; then break; fi
          done
