# sreport's titles and headings, for a day on which nothing ran.
day=(start=2020-03-02 end=2020-03-03)
sreport cluster utilization "${day[@]}"
sreport -t hourper -T cpu,gres/gpu cluster util "${day[@]}"
sreport -t percent cluster AccountUtilizationByUser tree "${day[@]}"
sreport -P -T mem cluster UserUtilizationByAccount "${day[@]}"
sreport -p cluster UserUtilizationByWckey "${day[@]}"
sreport -t hours cluster WCKeyUtilizationByUser "${day[@]}"
sreport user top topcount=3 format=login%20,used "${day[@]}"
sreport job sizesbyaccount grouping=8,64 printjobcount "${day[@]}"
sreport -P job sizesbywckey "${day[@]}"
sreport -t seconds reservation utilization "${day[@]}"
refused 'not valid report' sreport cluster nothing
refused 'invalid keyword' sreport nothing
