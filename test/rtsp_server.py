"""Run by Debian's Python: serves over RTSP what arrives as RTP, behind a password."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

port, feed, codec, password = sys.argv[1:]
name = {"h264": "h264", "hevc": "h265"}[codec]
Gst.init(None)
server, factory = GstRtspServer.RTSPServer(), GstRtspServer.RTSPMediaFactory()
server.set_address("127.0.0.1")
server.set_service(port)
factory.set_launch(
    f"( udpsrc address=127.0.0.1 port={feed} caps=application/x-rtp,media=video,"
    f"clock-rate=90000,payload=96,encoding-name={name.upper()} ! rtp{name}depay ! {name}parse "
    f"! rtp{name}pay name=pay0 pt=96 )"
)
factory.set_shared(True)
token, auth = GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
token.set_string("media.factory.role", "pilot")
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("pilot", password), token)
server.set_auth(auth)
permissions = GstRtspServer.RTSPPermissions()
for right in ("access", "construct"):
    permissions.add_permission_for_role("pilot", f"media.factory.{right}", True)
factory.set_permissions(permissions)
server.get_mount_points().add_factory("/video", factory)
server.attach(None)
print("ready", flush=True)
GLib.MainLoop().run()
