name: aircraft
