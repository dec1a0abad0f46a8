# For attachd.service. Keys and passwords go in /etc/attachd/environment.
public_url: https://chat.example.com
