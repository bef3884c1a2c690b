# Listen on each ADDRESS:PORT argument, and carry every connection over standard input and output.
#
# This is Perl because Debian and Ubuntu images, however slim, all have it. A frame is a connection's
# number, a kind and a length, then that many bytes; relay.py is the other end.
use strict;
use IO::Select;
use IO::Socket::IP;

my ($OPENED, $DATA, $ENDED, $HEADER, $MOST_WAITING) = (0, 1, 2, 9, 32 << 20);
my ($incoming, $outgoing, $count, @listeners, %place, %connections) = ('', '', 0);
$SIG{PIPE} = 'IGNORE';

for my $index (0 .. $#ARGV) {
    my ($address, $port) = $ARGV[$index] =~ /(.*):(\d+)/;
    if ($address !~ /^(127\.|::1)/) {
        # SIOCSIFADDR and SIOCSIFNETMASK: give the loopback interface this address too.
        socket(my $control, AF_INET, SOCK_DGRAM, 0);
        for ([0x8916, $address], [0x891C, '255.255.255.255']) {
            my $alias = pack 'a16 S S C4 x16', "lo:$index", AF_INET, 0, split /\./, $_->[1];
            ioctl($control, $_->[0], $alias) or die "cannot take the address $address: $!\n";
        }
    }
    my $listener = IO::Socket::IP->new(LocalHost => $address, LocalPort => $port, Listen => 128, GetAddrInfoFlags => 0)
        or die "cannot listen on $ARGV[$index]: $@\n";
    push @listeners, $listener;
    $place{$listener} = $index;
}
syswrite STDOUT, "listening\n";
STDOUT->blocking(0);

sub frame { $outgoing .= pack 'N C N/a*', @_ }

sub receive {
    sysread(STDIN, $incoming, 1 << 16, length $incoming) or exit;
    while (length $incoming >= $HEADER) {
        my ($number, $kind, $length) = unpack 'N C N', $incoming;
        last if length $incoming < $HEADER + $length;
        my $bytes = substr substr($incoming, 0, $HEADER + $length, ''), $HEADER;
        my $connection = $connections{$number} or next;
        $connection->{waiting} .= $bytes;
        $connection->{ended} = 1 if $kind == $ENDED;
    }
}

sub carry {
    my ($number, $readable, $writable) = @_;
    my $connection = $connections{$number};
    my $socket = $connection->{socket};
    if ($readable->{$socket}) {
        my $read = sysread $socket, my $bytes, 1 << 16;
        frame($number, $read ? ($DATA, $bytes) : ($ENDED, ''));
        $connection->{silent} = !$read;
    }
    if ($writable->{$socket}) {
        my $written = syswrite $socket, $connection->{waiting};
        substr $connection->{waiting}, 0, $written // length $connection->{waiting}, '';
        $connection->{ended} = 1 unless defined $written;
    }
    return if !$connection->{ended} || length $connection->{waiting};
    shutdown $socket, 1;
    delete $connections{$number} if $connection->{silent};
}

while (1) {
    my ($reading, $writing, $waiting) = (IO::Select->new(@listeners), IO::Select->new, 0);
    for my $connection (values %connections) {
        $reading->add($connection->{socket}) if !$connection->{silent} && length $outgoing < $MOST_WAITING;
        $writing->add($connection->{socket}) if length $connection->{waiting};
        $waiting += length $connection->{waiting};
    }
    $reading->add(\*STDIN) if $waiting < $MOST_WAITING;
    $writing->add(\*STDOUT) if length $outgoing;
    my ($readable, $writable) = map { +{map { $_ => 1 } @$_} } IO::Select->select($reading, $writing);

    receive() if $readable->{\*STDIN};
    substr $outgoing, 0, syswrite(STDOUT, $outgoing) // 0, '' if $writable->{\*STDOUT};
    carry($_, $readable, $writable) for keys %connections;
    for my $listener (grep { $readable->{$_} } @listeners) {
        my $socket = $listener->accept or next;
        $socket->blocking(0);
        $connections{++$count} = {socket => $socket, waiting => ''};
        frame($count, $OPENED, $place{$listener});
    }
}
