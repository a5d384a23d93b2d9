display_information:
  name: Loopbot
  description: Fixes reported bugs, knows when to stop, and proves that it is done.
features:
  bot_user:
    display_name: loopbot
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  slash_commands:
    - command: /loopbot
      description: Watch channels, and see or stop what is running
      usage_hint: "watch #channel | list | status ID | stop ID | spend | help"
      should_escape: true
    - command: /goal
      description: Work until a check passes
      usage_hint: "TEXT --check `CMD` --at-least N --rounds N --budget USD"
      should_escape: true
    - command: /loop
      description: Repeat something at an interval
      usage_hint: "15m TEXT --until TEXT"
      should_escape: true
    - command: /schedule
      description: Do something at set times
      usage_hint: "weekdays at 9 TEXT"
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:read
      - im:write
      - mpim:history
      - mpim:read
      - reactions:write
      - usergroups:read
      - users:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
