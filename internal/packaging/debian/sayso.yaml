# Every setting is in /usr/share/doc/sayso/docs/configuration.md. Only root and the service can read this folder.
# After a change:
#   sudo -u sayso sayso doctor --config /etc/sayso/sayso.yaml
#   sudo systemctl restart sayso

data: /var/lib/sayso
listen: 127.0.0.1:8080

# A browser on another machine needs HTTPS. Replace the line above with these, or see network.md for a proxy.
# listen: 0.0.0.0:443
# tls: {acme: {domains: [sayso.example]}, redirect: "0.0.0.0:80"}

# providers:
#   xai: {api_key: your-key}
