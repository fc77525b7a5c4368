*** Settings ***
Documentation       Tunnels in full: what PPKs, nesting, hybrid key exchanges and rotation cost.
...
...                 Traffic runs from host A through gateway A, the link and gateway B to host B. Each trial is
...                 proven by the SAs at both ends and by a capture on the link. The defaults take about 15
...                 minutes on one machine; docs/tunnels.md has the settings of the published experiments.
...
...                 The last two tests need the kernel's ESP and netem. Where it lacks them they are skipped,
...                 and --testbed guest runs them.

Library             pqlab.keywords

Test Tags           tunnel


*** Variables ***
${RATE}         100Mbit/s
${SECONDS}      3
${TRIALS}       4
${OMIT}         1
${PERIOD}       200ms
${TUNNELS}      100
${DELAY}        10ms
${LOSS}         1%


*** Test Cases ***
A PPK Costs No Throughput
    [Documentation]    The settings of Arqit and Intel's test, with the PPK from a key broker.
    [Tags]    ppk
    Measure Tunnels In Alternation    classical    ppk    key_source=broker
    ...    mtu=1460    mss=1420    tos=0x08    omit=${OMIT}
    ...    rate=${RATE}    seconds=${SECONDS}    trials=${TRIALS}
    Goodput Should Be Within    2%    of=ppk    against=classical    mss=1420

What Each Layer Of Nesting Costs
    [Documentation]    As Equus, Arqit and Intel ran it, with nothing tuned. Then with MTUs that fit.
    [Tags]    nested
    FOR    ${inner_mtu}    IN    default    fitted
        Measure Tunnels In Alternation    plain    classical    nested-ppk    inner_mtu=${inner_mtu}
        ...    measure=tcp,latency,resources    rate=${RATE}    seconds=${SECONDS}    trials=${TRIALS}
    END

Rotation Loses No Packet
    [Documentation]    UDP from A to B at half the link's rate, while the PPK changes several times a second.
    [Tags]    ppk    rotation
    FOR    ${source}    IN    broker    etsi014
        Measure Tunnels In Alternation    ppk    key_source=${source}    rotate=${PERIOD}
        ...    measure=udp    rate=${RATE}    seconds=${SECONDS}    trials=${TRIALS}
    END
    Result Should Be At Most    0%    of=ppk    operation=udp    metric=loss

Handshakes And Forced Rekeys
    [Documentation]    Time, bytes, fragments and tunnels a second, on a usual MTU and on a small one.
    [Tags]    handshake
    FOR    ${mtu}    IN    1500    576
        Measure Tunnels In Alternation    classical    ppk    hybrid    hybrid-ppk    cnsa2    nested-ppk
        ...    measure=handshake,rekey    mtu=${mtu}    seconds=1    trials=${TRIALS}
    END

A Responder's Capacity
    [Documentation]    Set-ups a second on one core, with preshared keys and with certificates.
    [Tags]    handshake    capacity
    FOR    ${certificate}    IN    ${EMPTY}    ECDSA-P256
        Measure Tunnels In Alternation    classical    ppk    hybrid
        ...    measure=capacity    certificate=${certificate}    seconds=1    trials=${TRIALS}
    END

Many Tunnels
    [Documentation]    They come up, share a load, and all rekey at once.
    [Tags]    many
    Measure Tunnels In Alternation    classical    ppk    hybrid    tunnels=${TUNNELS}    seconds=1    trials=${TRIALS}

Handshakes Over A Poor Link
    [Documentation]    More messages mean more round trips, and more chances of a retransmission.
    [Tags]    handshake    netem
    Measure Tunnels In Alternation    classical    hybrid    cnsa2
    ...    measure=handshake    delay=${DELAY}    loss=${LOSS}    seconds=1    trials=${TRIALS}

Keys From TLS With Kyber And Dilithium
    [Documentation]    The exchange of Lawo and others' DPU paper, into manually keyed ESP.
    [Tags]    tls
    Measure Tunnels In Alternation    tls-pqc
    ...    measure=tcp,handshake,rekey    rate=${RATE}    seconds=${SECONDS}    trials=${TRIALS}
