*** Settings ***
Documentation       Lawo and others' post-quantum IPsec on a DPU: the algorithms' costs, the tunnel, and its frames.
...
...                 The paper timed each operation 10,000 times, on a DPU, a Jetson and a Xeon: give --platform for
...                 each. Its tunnel is keyed by TLS, a signature and Kyber, and needs the kernel's ESP, so the short
...                 preset runs it in the guest. The preset paper also sweeps frames through gateways that offload.

Library             pqlab.keywords

Suite Setup         Begin Study    ${PRESET}    testbed=${${PRESET}}[testbed]

Test Tags           study


*** Variables ***
# robocop: off=unused-variable
${PRESET}       short
&{SHORT}        testbed=guest    count=${None}    rate=10Mbit/s    seconds=2    trials=3    frames=
&{PAPER}        testbed=namespaces    count=10000    rate=    seconds=10    trials=5    frames=64,128,256,512,1024
${COUNT}        ${${PRESET}}[count]
${RATE}         ${${PRESET}}[rate]
${SECONDS}      ${${PRESET}}[seconds]
${TRIALS}       ${${PRESET}}[trials]
${FRAMES}       ${${PRESET}}[frames]
${SWEPT}        ${CURDIR}/scenarios/tls-pqc-offloaded.toml


*** Test Cases ***
Cost Of Each Algorithm
    [Documentation]    In alternation with what the paper sets it against. The paper's server owns the key,
    ...    and its client uses it, so those two sums have names of their own here.
    [Tags]    micro
    ${costs}=    Measure Algorithms    Kyber    Dilithium    Falcon-512    Falcon-1024
    ...    against=X25519, Dilithium2, Dilithium5    count=${COUNT}    time_limit=0.5s
    Add Up Operations    ${costs}    key-owner    keygen    decaps    sign
    Add Up Operations    ${costs}    key-user    encaps    verify

A Tunnel Keyed By TLS And Kyber
    [Documentation]    Signed with Dilithium, and with Falcon.
    [Tags]    tunnel
    Measure Tunnels In Alternation    tls-pqc    ${CURDIR}/scenarios/tls-falcon.toml
    ...    rate=${RATE}    seconds=${SECONDS}    trials=${TRIALS}

Throughput Of Each Frame
    [Documentation]    It counts only if the kernel's SAs confirm the offload. SWEPT=tls-pqc does without.
    [Tags]    tunnel    frames
    Skip If    not $FRAMES    The short preset sweeps no frames.
    Measure Tunnels In Alternation    ${SWEPT}    frames=${FRAMES}    rate=${RATE}

The Claims Are Reproduced
    [Documentation]    The report has each verdict, and the published figures beside ours.
    [Tags]    once
    Judge Study    ${CURDIR}/dpu-offload.toml
