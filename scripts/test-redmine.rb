# The server behind with-redmine, run by `rails runner` with a scratch folder as
# its argument. It seeds what Redmine's API cannot create, writes the files
# `key` and `address` there, and serves until it is signalled.

scratch = Pathname(ARGV.fetch(0))

Attachment.storage_path = scratch.join('files').tap(&:mkpath).to_s
Rails.logger.level = :error
ActionMailer::Base.perform_deliveries = false
Setting.rest_api_enabled = '1'
Setting.notified_events = []

[
  { name: 'Customer', field_format: 'string', is_filter: true },
  { name: 'Platforms', field_format: 'list', possible_values: %w[Linux macOS Windows], multiple: true, is_filter: true },
  { name: 'Regression', field_format: 'bool', is_filter: false }
].each { |field| IssueCustomField.create!(is_for_all: true, trackers: Tracker.all, **field) }
TimeEntryCustomField.create!(name: 'Billable', field_format: 'bool')

administrator = User.active.find_by!(admin: true)
administrator.update_column(:must_change_passwd, false)
scratch.join('key').write(administrator.api_key)

# Redmine's bundle leaves out WEBrick, so Bundler hides Debian's copy.
$LOAD_PATH.push(*Dir.glob('/usr/share/rubygems-integration/all/gems/webrick-*/lib'))
require 'rack/handler/webrick'

# SQLite refuses concurrent writers, and Ruby runs one thread at a time anyway.
turn = Mutex.new
app = lambda do |env|
  turn.synchronize do
    status, headers, body = Rails.application.call(env)
    parts = body.to_enum.map(&:dup)
    body.close if body.respond_to?(:close)
    [status, headers, parts]
  end
end

server = WEBrick::HTTPServer.new(
  BindAddress: '127.0.0.1', Port: 0, AccessLog: [],
  AcceptCallback: ->(socket) { socket.setsockopt(:TCP, :NODELAY, true) }
)
server.mount('/', Rack::Handler::WEBrick, app)
trap('TERM') { exit!(0) }

scratch.join('address.new').write("http://127.0.0.1:#{server[:Port]}")
scratch.join('address.new').rename(scratch.join('address'))
server.start
