# At https://api.slack.com/apps choose "Create New App", then "From a manifest", and paste this.
# docs/slack.md has the other steps.
display_information:
  name: observer
  description: One alert for each data fault, with its root cause and owners
features:
  bot_user:
    display_name: observer
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write          # post, edit and reply
      - chat:write.public   # in public channels, without being invited
settings:
  interactivity:
    is_enabled: true        # the buttons
  socket_mode_enabled: true # their clicks need no public address
  org_deploy_enabled: false
  token_rotation_enabled: false
